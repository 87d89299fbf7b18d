"""The one way in which image files are found, read and written."""

import io
import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from .arrays import Array
from .errors import FrameError

MAX_PIXELS = 160_000_000
MAX_FILE_BYTES = 2**30

# Formats that OpenCV cannot decode are listed too: they end as errors, not as omissions.
_IMAGE_NAME = re.compile(
    r"(?!\._).*\.(png|jpe?g|jpe|jfif|jp2|jxl|bmp|dib|tiff?|webp|gif|avif|p[bgpnaf]m|ras|exr|hdr"
    r"|hei[cf]|tga|dng|cr[23]|nef|arw|raw)",
    re.IGNORECASE | re.DOTALL,
)
_LITTER = re.compile(r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|@eaDir", re.IGNORECASE)

log = logging.getLogger("gpnd")


def is_image_name(name: str) -> bool:
    return _IMAGE_NAME.fullmatch(name) is not None


def find_images(path: Path) -> list[Path]:
    """`path` itself, or the images below it in natural order. Other files are logged."""
    if not path.is_dir():
        return [path]
    entries = [entry for entry in _walk(path, ()) if not _LITTER.fullmatch(entry.name)]
    others = [str(entry) for entry in entries if not is_image_name(entry.name)]
    if others:
        log.warning("skipped %d hidden folders or other files: %r", len(others), others[:5])
    images = [entry for entry in entries if is_image_name(entry.name)]
    if not images:
        raise FrameError(f"no images in {path}: put PNG, JPEG, BMP, TIFF or WebP files there")
    return images


def _walk(folder: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in parents:  # a link that leads back up
        return
    for entry in sorted(folder.iterdir(), key=_natural_order):
        if entry.is_dir() and not entry.name.startswith(".") and not _LITTER.fullmatch(entry.name):
            yield from _walk(entry, (*parents, real))
        else:
            yield entry


def _natural_order(path: Path) -> tuple[str, str]:
    """frame9 comes before frame10, so neighbours in time stay neighbours."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name


def read_image(path: str | os.PathLike[str]) -> Array:
    """Grey (H, W) or BGR (H, W, 3) at the file's own depth, upright by its EXIF tag."""
    try:
        if (size := Path(path).stat().st_size) > MAX_FILE_BYTES:
            raise FrameError(f"the file has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
        return decode_image(Path(path).read_bytes())
    except OSError as error:
        raise FrameError(f"cannot read the file: {error.strerror}") from None


def decode_image(content: bytes) -> Array:
    """As `read_image`, for a file's bytes."""
    if not content:
        raise FrameError("the file is empty")
    try:
        check_size(*Image.open(io.BytesIO(content)).size)
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except FrameError:
        raise
    except Image.DecompressionBombError:
        raise FrameError(f"the image has more than the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError, cv2.error):
        image = None
    if image is None:
        raise FrameError("the file is truncated, damaged or not an image in a supported format")
    return image


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FrameError(f"the image is {width}x{height}; the limit is {MAX_PIXELS:,} pixels")


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()
