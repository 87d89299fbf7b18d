"""From a frame to the working image: the same code in training, export and on the line."""

import base64
import os
from collections.abc import Iterator
from functools import cached_property
from operator import mul
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from ..allocator import note_frame
from ..arrays import Array
from ..errors import FrameError
from ..frames import Frame, Prepared, source_of
from ..schema import Record
from .decoding import decode_image, find_images, read_image
from .mosaic import looks_like_mosaic
from .quality import measure_quality
from .resizing import WHITE, checked, resized, usual_white_level

_ASPECT_SLACK = 1.1
_TWO_BITS_SHORT = 0.25  # the greatest brightness of a frame of the next lower depth

Box = tuple[int, int, int, int]  # x, y, width, height
Share = Annotated[float, Field(ge=0, le=1)]


def load_frame(frame: Frame, white_level: int = WHITE) -> Array:
    """The checked pixels of a path, an encoded image or an array."""
    if isinstance(frame, str | os.PathLike):
        frame = read_image(frame)
    elif isinstance(frame, bytes):
        frame = decode_image(frame)
    note_frame((pixels := checked(frame, white_level)).nbytes)
    return pixels


class ImagePreprocessing(Record):
    input: Literal["image"] = "image"
    width: int = Field(ge=1, le=16384)
    height: int = Field(ge=1, le=16384)
    channels: Literal[1, 3] = 3
    white_level: int = Field(default=WHITE, ge=1, le=WHITE)  # of 16-bit frames
    eight_bit: bool = False  # the model learnt from 8-bit photos, and needs no finer tones
    aspect_range: tuple[float, float] | None = None  # width over height, as seen in training
    roi: tuple[Share, Share, Share, Share] = (0, 0, 1, 1)  # left, top, right, bottom
    ignore_png: str | None = None  # base64; working resolution, non-zero where ignored

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width, self.channels

    @cached_property
    def ignored(self) -> Array | None:
        """(H, W) bool."""
        return decode_image(base64.b64decode(self.ignore_png)) > 0 if self.ignore_png else None

    def frames(self, path: Path) -> Iterator[Frame]:
        """All that a file or a folder holds."""
        return iter(find_images(path))

    def roi_box(self, width: int, height: int) -> Box:
        """The region of interest in a frame of this size."""
        left, top, right, bottom = map(round, map(mul, self.roi, (width, height) * 2))
        left, top = min(left, width - 1), min(top, height - 1)
        return left, top, max(right - left, 1), max(bottom - top, 1)

    def prepare(self, frame: Frame, *, rgb: bool = False) -> Prepared:
        pixels = load_frame(frame, self.white_level)
        height, width = pixels.shape[:2]
        self._check_aspect(width, height)
        x, y, w, h = self.roi_box(width, height)
        image = resized(
            pixels[y : y + h, x : x + w],
            self.width,
            self.height,
            self.white_level,
            eight_bit=self.eight_bit,
        )
        image = self._with_channels(image, rgb and isinstance(frame, np.ndarray))
        if self.ignored is not None:  # or what lies there would reach the neighbouring cells
            image[self.ignored] = cv2.mean(image, (~self.ignored).view(np.uint8))[: self.channels]
        brightness, sharpness = measure_quality(image)
        return Prepared(
            source_of(frame),
            image,
            (width, height),
            brightness,
            sharpness,
            white_levels=self._white_levels(pixels, brightness),
            mosaic=pixels.astype(pixels.dtype.type) if looks_like_mosaic(pixels) else None,
            made_by=self,
        )

    def _white_levels(self, pixels: Array, brightness: float) -> tuple[int, int] | None:
        if pixels.dtype.type != np.uint16 or brightness > _TWO_BITS_SHORT:
            return None
        peak = int(pixels.max())
        apparent = 255 if peak <= 255 else usual_white_level(peak)
        return (apparent, self.white_level) if apparent < self.white_level else None

    def _with_channels(self, image: Array, rgb: bool) -> Array:
        if image.ndim == 3 and rgb:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
        if image.ndim == 2 and self.channels == 3:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        elif image.ndim == 3 and self.channels == 1:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return image.reshape(self.shape)

    def _check_aspect(self, width: int, height: int) -> None:
        if self.aspect_range is None:
            return
        low, high = self.aspect_range
        if not low / _ASPECT_SLACK <= width / height <= high * _ASPECT_SLACK:
            seen = " to ".join(dict.fromkeys(f"{aspect:.2f}" for aspect in self.aspect_range))
            raise FrameError(
                f"the frame is {width}x{height}, aspect ratio {width / height:.2f}, "
                f"but the model was trained on aspect ratio {seen}"
            )


def of_images(preprocessing: Record) -> ImagePreprocessing | None:
    """A model's preprocessing if the model takes images, and None if it takes table rows."""
    return preprocessing if isinstance(preprocessing, ImagePreprocessing) else None
