"""Noticing that the camera has moved: parts scatter around one place, and now around another.

The usual place is that of the first parts, unless those have already moved since calibration.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Floats
from .place import pose_since
from .pose import look_alike, pose_of, thumbnail

_TEMPLATE, _WINDOW, _MOST_USUAL = 9, 30, 120  # parts
_LEAST = np.array([5, 1.5])  # the shift in pixels and the turn in degrees that are worth an alarm
_SURE = 5  # standard errors
_ONE_EVENT = 6  # poses that tell no more than one would
_CLEARED = 0.6  # of what raises the alarm, or a small move would make it come and go


class _Scatter(NamedTuple):
    mean: Floats  # x, y, turn
    variance: Floats  # of that mean
    is_one_event: bool  # the poses follow on each other, as while a hand moves through the view

    @classmethod
    def of(cls, poses: Sequence[Floats]) -> "_Scatter":
        """Stray poses are drawn in. Those that follow on each other, as on a belt, count less."""
        low, median, high = np.quantile(poses, [0.25, 0.5, 0.75], axis=0)
        values = np.clip(poses, median - 2 * (high - low), median + 2 * (high - low))
        spread, steps = values.var(axis=0), np.square(np.diff(values, axis=0)).mean(axis=0)
        alike = np.maximum(4 * spread / (steps + 1e-9) - 1, 1)  # (1 + ρ) / (1 − ρ)
        return cls(values.mean(axis=0), alike * spread / len(values), alike.max() > _ONE_EVENT)


class Movement:
    def __init__(self, calibrated: Sequence[float] = ()) -> None:
        self._calibrated = calibrated
        self._start(())

    def _start(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._first: list[Floats] = []
        self._template: Floats | None = None
        self._last: Floats | None = None
        self._usual: list[Floats] = []
        self._usual_pictures: list[Floats] = []
        self._since = "this product's first parts"
        self._recent = deque[Floats]()
        self.cause: str | None = None

    def observe(self, frame: Array, may_repeat: bool = False) -> None:
        """With `may_repeat`, a part that stays in view counts once."""
        if frame.shape != self._shape:
            self._start(frame.shape)
        picture = thumbnail(frame)
        if may_repeat and self._last is not None and look_alike(picture, self._last):
            return
        self._last = picture
        self._first.append(picture)
        if self._template is None and len(self._first) == _TEMPLATE:
            self._template = np.median(self._first, axis=0)
        while self._template is not None and self._first:
            if (pose := pose_of(picture := self._first.pop(0), self._template)) is not None:
                self._add(self._in_frame_pixels(pose, picture), picture)

    def _in_frame_pixels(self, pose: Floats, picture: Floats) -> Floats:
        zoom = max(self._shape[:2]) / max(picture.shape)
        return np.asarray(pose * [zoom, zoom, 1])

    def _learn(self, pose: Floats, picture: Floats) -> None:
        """The first parts, put back to where the calibration's lay, stand in for those."""
        self._usual.append(pose)
        self._usual_pictures.append(picture)
        if len(self._usual) < _WINDOW or not self._calibrated:
            return
        if (move := pose_since(self._calibrated, self._usual_pictures)) is not None:
            self._recent, self._since = deque(self._usual), "calibration"
            self._usual = [each - self._in_frame_pixels(move, picture) for each in self._usual]

    def _add(self, pose: Floats, picture: Floats) -> None:
        if len(self._usual) < _WINDOW:
            self._learn(pose, picture)
        else:
            self._recent.append(pose)
        if len(self._recent) > _WINDOW:
            oldest = self._recent.popleft()
            if not self.cause and len(self._usual) < _MOST_USUAL:
                self._usual.append(oldest)
        if len(self._recent) == _WINDOW and not (now := _Scatter.of(self._recent)).is_one_event:
            self.cause = self._compare(_Scatter.of(self._usual), now)

    def _compare(self, usual: _Scatter, now: _Scatter) -> str | None:
        change = now.mean - usual.mean
        errors = change / np.sqrt(usual.variance + now.variance + 1e-9)
        sizes, sureness = (np.array([np.hypot(*v[:2]), abs(v[2])]) for v in (change, errors))
        share = _CLEARED if self.cause else 1
        moved = (sizes >= share * _LEAST) & (sureness >= share * _SURE)
        words = (f"shifted by about {sizes[0]:.0f} pixels", f"turned by about {sizes[1]:.0f}°")
        how = " and ".join(word for word, so in zip(words, moved, strict=True) if so)
        return f"the picture has {how} since {self._since}" if how else None
