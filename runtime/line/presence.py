"""The presence gate: of all the frames that show a part, the one where it is best centred."""

import math

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..pixels import displayable, usual_white_level
from ..preprocessing import Box
from .shots import LineError, Shot

_SIDE = 96
_CONTRAST = 20  # grey levels between a part and the belt
_SMALLEST_PART = 0.01  # of the frame
_TURN = 0.06  # of the frame: a smaller change of direction is jitter


class PresenceGate:
    """Compares frames with one of the empty conveyor. Parts may move in any direction."""

    def __init__(
        self, empty: Array, white_level: int | None = None, box: Box | None = None
    ) -> None:
        """Only what lies in `box`, in pixels of `empty`, is looked at.

        Without a model's white level, that of 16-bit frames is worked out from `empty`.
        """
        height, width = empty.shape[:2]
        x, y, w, h = box or (0, 0, width, height)
        if not (0 <= x < x + w <= width and 0 <= y < y + h <= height):
            raise LineError(
                f"the gate's box {x},{y},{w},{h} is not within the {width}x{height} empty frame"
            )
        self._shares = np.array([x, y, x + w, y + h]) / (2 * [width, height])
        self._white_level = white_level or usual_white_level(int(empty.max()))
        self._empty = self._small(empty)
        self.occupied = False
        self._best: Shot | None = None
        self._extreme = math.inf  # the nearest yet while approaching; the farthest while leaving

    def offset(self, image: Array) -> float:
        """From the frame's centre to the nearest part's, in frames; infinite with no part."""
        change = self._small(image) - self._empty
        rim = np.concatenate([change[0], change[-1], change[:, 0], change[:, -1]])
        light = np.clip(np.median(rim, axis=0), -_CONTRAST, _CONTRAST)  # which drifts
        mask = (np.abs(change - light).max(axis=2) > _CONTRAST).view(np.uint8)
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        _, _, stats, centres = cv2.connectedComponentsWithStats(mask)
        parts = centres[1:][stats[1:, cv2.CC_STAT_AREA] >= _SMALLEST_PART * mask.size]
        return float(np.hypot(*((parts + 0.5) / _SIDE - 0.5).T).min(initial=math.inf))

    def shows_part(self, image: Array) -> bool:
        return math.isfinite(self.offset(image))

    def offer(self, shot: Shot) -> Shot | None:
        """A part's best frame, once the part has begun to leave."""
        assert shot.image is not None
        offset = self.offset(shot.image)
        self.occupied = math.isfinite(offset)
        if offset < self._extreme - (0 if self._best else _TURN):
            self._best, self._extreme = shot, offset
        elif not self._best or offset > self._extreme + _TURN:
            self._extreme = max(self._extreme, offset)
            return self.flush()
        return None

    def flush(self) -> Shot | None:
        """The best frame so far of a part that has had no verdict."""
        best, self._best = self._best, None
        return best

    def _small(self, image: Array) -> Floats:
        left, top, right, bottom = np.rint(self._shares * (2 * image.shape[1::-1])).astype(int)
        image = image[top:bottom, left:right]
        small = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        if small.dtype == np.uint16:
            small = np.minimum(small, self._white_level)
        return displayable(small, self._white_level).astype(np.float32)
