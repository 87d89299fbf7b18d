"""TIFF goes by its own tags: Pillow opens no packed depths, and OpenCV misreads two forms."""

import io

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import PREFIXES, ImageFileDirectory_v2

from ..arrays import Array
from ..errors import FrameError
from .pixels import decoded

TIFF_SIGNATURES = tuple(PREFIXES)

_BIG_TIFF = 43  # the version whose header is twice as long
_WHITE_IS_ZERO, _BLACK_IS_ZERO = 0, 1
_PLANAR = 2
_PREMULTIPLIED_ALPHA = 1


class Tiff:
    """A file's first page."""

    def __init__(self, file: io.BytesIO) -> None:
        self._file, start = file, file.read(16)
        self._tags = tags = ImageFileDirectory_v2(start if _BIG_TIFF in start[2:4] else start[:8])
        file.seek(tags.next)
        tags.load(file)
        self.size: tuple[int, int] = tags[Tag.ImageWidth], tags[Tag.ImageLength]
        self.has_more_pages = bool(tags.next)

    def pixels(self) -> Array | None:
        """Grey or BGR. Packed depths of 10 to 14 bits fill the upper bits of 16."""
        tags = self._tags
        deep = tags.get(Tag.BitsPerSample, (1,))[0] > 8
        meaning = tags.get(Tag.PhotometricInterpretation)
        grey = meaning in (_WHITE_IS_ZERO, _BLACK_IS_ZERO)
        several = tags.get(Tag.SamplesPerPixel, 1) > 1
        if deep and several and (grey or tags.get(Tag.PlanarConfiguration) == _PLANAR):
            raise FrameError(  # OpenCV would scramble the planes, or keep 8 bits of the grey
                "a TIFF of over 8 bits cannot have separate planes, or grey with alpha: "
                "save it as PNG, or interleaved and with no alpha"
            )
        if not deep and set(tags.get(Tag.ExtraSamples, ())) - {_PREMULTIPLIED_ALPHA}:
            return self._without_alpha(grey)
        image = decoded(self._file, self.size, grey=grey)
        if image is not None and deep and meaning == _WHITE_IS_ZERO:  # OpenCV turns up to 8 bits
            return 1 - image if image.dtype.kind == "f" else np.invert(image)
        return image

    def _without_alpha(self, grey: bool) -> Array:
        """OpenCV would multiply the colours by it."""
        image = np.array(Image.open(self._file).convert("L" if grey else "RGB"))
        return image if grey else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
