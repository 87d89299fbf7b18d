"""A view's picture: how it is stored without loss, named and drawn."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from ...arrays import Array
from ...errors import FrameError
from ...explain.heatmap import HeatGrid
from ...inputs.decoding import decode_image, encode_image
from ...inputs.image import ImagePreprocessing
from ...inputs.masks import stretched
from ...inputs.resizing import WHITE, displayable, fitted
from ...result import Result
from ...verdicts import is_flagged
from ..parts import in_file_name
from ..shots import Shot
from ..verdicts import ONLY_VIEW, ViewVerdict

_BLUE = (255, 160, 0)


def file_stem(time: datetime, frame: int, view: str, part: str | None) -> str:
    """The views of one part share its beginning. The time is in UTC."""
    of_view = "" if view == ONLY_VIEW else f"-view-{in_file_name(view)}"
    of_part = f"-part-{in_file_name(part)}" if part else ""
    return f"{time:%Y%m%dT%H%M%S%f}Z-{frame:06}{of_view}{of_part}"


def encoded(image: Array) -> tuple[str, bytes]:
    """The suffix and the content of a file with exactly these pixels."""
    suffix = ".png" if image.dtype.type in (np.uint8, np.uint16) else ".tiff"
    return suffix, encode_image(image.astype(image.dtype.type, copy=False), suffix)


def lossless(shot: Shot) -> tuple[str, bytes] | None:
    """As `encoded`. A file is kept as it came, even if it is broken."""
    if shot.content is not None:
        return Path(shot.source).suffix.lower(), shot.content
    return None if shot.image is None else encoded(shot.image)


def _heat_of(view: ViewVerdict) -> HeatGrid | None:
    """A pass shows none."""
    outcome = view.outcome
    return outcome.grid if isinstance(outcome, Result) and is_flagged(outcome.verdict) else None


def stored_heat(view: ViewVerdict) -> bytes | None:
    if not (grid := _heat_of(view)):
        return None
    arrays = {key: getattr(grid, key) for key in ("cells", "size", "scale", "tones", "everywhere")}
    np.savez_compressed(file := io.BytesIO(), **{k: v for k, v in arrays.items() if v is not None})
    return file.getvalue()


def restored_heat(stored: bytes, preprocessing: ImagePreprocessing) -> HeatGrid:
    arrays = dict(np.load(io.BytesIO(stored)))
    size, scale, everywhere = (arrays[key].tolist() for key in ("size", "scale", "everywhere"))
    tones = arrays.get("tones")
    return HeatGrid(arrays["cells"], tuple(size), preprocessing, scale, tones, everywhere)


@dataclass(frozen=True)
class Picture:
    """A frame, with all that it takes to show it."""

    image: Array | bytes  # a file is decoded for each drawing, and then drawn on with no copy
    preprocessing: ImagePreprocessing | None = None  # of its model, if one was active
    grid: HeatGrid | None = None  # of a reject or a review

    @classmethod
    def of(cls, view: ViewVerdict, preprocessing: ImagePreprocessing | None) -> "Picture | None":
        image = view.shot.content if view.shot.is_packed else view.shot.image
        return None if image is None else cls(image, preprocessing, _heat_of(view))

    def drawn(
        self, *, heat: bool = True, inspected: bool = False, max_side: int | None = None
    ) -> Array:
        """8-bit BGR. `inspected` draws a line around the region, and dims what is left out."""
        if heat and self.grid:
            picture = self.grid.overlay(self.image, self.grid.regions(), max_side)
        else:
            picture = self._plain(max_side)
        if inspected and self.preprocessing:
            _draw_inspected(picture, self.preprocessing)
        return picture

    def _plain(self, max_side: int | None) -> Array:
        image = decode_image(self.image) if isinstance(self.image, bytes) else self.image
        size = fitted(image.shape[1::-1], max_side) if image.ndim > 1 and image.size else None
        try:
            white_level = self.preprocessing.white_level if self.preprocessing else WHITE
            return displayable(image, white_level, size, is_spare=image is not self.image)
        except FrameError:  # the values are out of range, which is why the verdict is an error
            return displayable(
                cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), size=size
            )


def view_files(
    verdict: str, stem: str, original: tuple[str, bytes], picture: Picture | None
) -> Iterator[tuple[str, bytes]]:
    """Names and contents: the frame itself, and an overlay if the picture has heat."""
    suffix, content = original
    yield f"gpnd-{verdict}-{stem}{suffix}", content
    if picture and picture.grid:
        yield f"gpnd-{verdict}-{stem}-overlay.jpg", encode_image(picture.drawn(), ".jpg")


def _draw_inspected(picture: Array, preprocessing: ImagePreprocessing) -> None:
    x, y, w, h = preprocessing.roi_box(*picture.shape[1::-1])
    inside, ignored = np.zeros(picture.shape[:2], np.uint8), preprocessing.ignored
    inside[y : y + h, x : x + w] = 1 if ignored is None else ~stretched(ignored, (w, h))
    picture[inside == 0] //= 3
    reach = 2 * max(1, round(max(picture.shape) / 500)) + 1
    picture[inside > cv2.erode(inside, np.ones((reach, reach), np.uint8), borderValue=0)] = _BLUE
