"""Near copies, such as neighbouring frames of a video, which must be counted once."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..arrays import Array
from .resizing import SeenWhite, resized

_SIDE = 48
_TOLERANCE = 4  # grey levels of 255; sensor noise averages out below this
# Wider, for a camera that shakes a little. The two most alike of 209 real bottles differ by 14.
_TOLERANCE_TO_SAVE = 8


def thumbnail(image: Array) -> Array:
    """A working image as (48, 48) grey levels."""
    small = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small
    return cv2.convertScaleAbs(grey, alpha=1 / 257)


def distinct(digests: Sequence[str]) -> list[int]:
    """Where each digest first appears."""
    return sorted({digest: index for index, digest in reversed(list(enumerate(digests)))}.values())


def originals(thumbnails: Sequence[Array]) -> list[int]:
    """For each image, the index of the earlier original that it nearly copies, or its own.

    Near copies differ nowhere by more than the tolerance. No two originals are near copies.
    """
    if not thumbnails:
        return []
    fine = np.stack(thumbnails)
    # Block means can differ no more than pixels do, so they rule out most pairs cheaply.
    coarse = fine.reshape(len(fine), 4, _SIDE // 4, 4, -1).mean(axis=(2, 4)).reshape(-1, 16)
    order = np.argsort(coarse[:, 5])
    bounds = np.searchsorted(
        coarse[order, 5], coarse[:, 5, None] + [-_TOLERANCE - 1, _TOLERANCE + 1]
    )
    found = np.full(len(fine), -1)
    for index, (start, stop) in enumerate(bounds):
        if found[index] < 0:
            near = order[start:stop][found[order[start:stop]] < 0]
            near = near[np.abs(coarse[near] - coarse[index]).max(axis=1) <= _TOLERANCE]
            distance = np.abs(fine[near].astype(np.int16) - fine[index]).max(axis=(1, 2))
            found[near[distance <= _TOLERANCE]] = index
    return [int(index) for index in found]


class CopyFilter:
    """For checked frames that come one by one. Each is compared with all the kept ones."""

    def __init__(self) -> None:
        self._kept: list[Array] = []
        self._white = SeenWhite()

    def keeps(self, frame: Array) -> bool:
        small = thumbnail(resized(frame, _SIDE, _SIDE, self._white.level(frame)))
        distances = (cv2.norm(small, kept, cv2.NORM_INF) for kept in reversed(self._kept))
        if is_new := all(distance > _TOLERANCE_TO_SAVE for distance in distances):
            self._kept.append(small)
        return is_new
