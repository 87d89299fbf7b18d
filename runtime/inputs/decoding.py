"""The one way in which image files are found, read and written."""

import io
import logging
import os
import re
from pathlib import Path

import cv2
from PIL import Image

from ..arrays import Array
from ..errors import FrameError
from .listing import find_files
from .pixels import decoded
from .tiff import TIFF_SIGNATURES, Tiff

MAX_PIXELS = 160_000_000
MAX_FILE_BYTES = 2**30

# Formats that OpenCV cannot decode are listed too: they end as errors, not as omissions.
_IMAGE_NAME = re.compile(
    r"(?!\._).*\.(png|jpe?g|jpe|jfif|jp2|jxl|bmp|dib|tiff?|webp|gif|avif|p[bgpnaf]m|ras|exr|hdr"
    r"|hei[cf]|tga|dng|cr[23]|nef|arw|raw)",
    re.IGNORECASE | re.DOTALL,
)

log = logging.getLogger("gpnd")


def is_image_name(name: str) -> bool:
    return _IMAGE_NAME.fullmatch(name) is not None


def find_images(path: Path) -> list[Path]:
    """`path` itself, or the images below it in natural order. Other files are logged."""
    if not path.is_dir():
        return [path]
    if not (images := find_files(path, is_image_name)):
        raise FrameError(f"no images in {path}: put PNG, JPEG, BMP, TIFF or WebP files there")
    return images


def read_content(path: str | os.PathLike[str]) -> bytes:
    try:
        if (size := Path(path).stat().st_size) > MAX_FILE_BYTES:
            raise FrameError(f"the file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
        return Path(path).read_bytes()
    except OSError as error:
        raise FrameError(f"cannot read the file: {error.strerror}") from None


def read_image(path: str | os.PathLike[str]) -> Array:
    """Grey (H, W) or BGR (H, W, 3) at the file's own depth, upright by its EXIF tag."""
    return _decode(io.BytesIO(read_content(path)), str(path))


def decode_image(content: bytes, name: str = "the image") -> Array:
    """As `read_image`, for a file's bytes."""
    return _decode(io.BytesIO(content), name)


def _decode(content: io.BytesIO, name: str) -> Array:
    """A stream, so that closing it frees the bytes before the pixels need their room."""
    if not (start := content.getvalue()[:8]):
        raise FrameError("the file is empty")
    try:
        file = Tiff(content) if start.startswith(TIFF_SIGNATURES) else _Picture(content)
        check_size(*file.size)
        if file.has_more_pages:
            log.warning("%s has several pages, and only the first is read", name)
        image = file.pixels()
    except FrameError:
        raise
    except Image.DecompressionBombError:
        raise FrameError(f"the image has more than the limit of {MAX_PIXELS:,} pixels") from None
    except Exception as error:  # Pillow's plug-ins raise whatever a damaged header leads them to
        if is_out_of_memory(error):
            raise FrameError("there is not enough memory for this image") from None
        image = None
    if image is None:
        raise FrameError("the file is truncated, damaged or not an image in a supported format")
    return image


class _Picture:
    """Any format but TIFF. Pillow reads the header, and OpenCV the pixels."""

    def __init__(self, content: io.BytesIO) -> None:
        header = Image.open(content)
        self._content, self._grey = content, Image.getmodebase(header.mode) == "L"
        self.size = header.size
        self.has_more_pages = header.format != "MPO" and getattr(header, "is_animated", False)

    def pixels(self) -> Array | None:
        return decoded(self._content, self.size, grey=self._grey)


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, cv2.error):
        return error.code == cv2.Error.StsNoMem
    return isinstance(error, MemoryError)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FrameError(f"the image is {width}x{height}; the limit is {MAX_PIXELS:,} pixels")


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()
