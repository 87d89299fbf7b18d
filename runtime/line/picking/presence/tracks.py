"""One thing followed from frame to frame, and the moment at which to judge it."""

from typing import NamedTuple

import cv2
import numpy as np

from ....arrays import Array
from ...shots import Shot
from .blobs import Blob
from .gate import Scene

# Lengths are shares of the view.
_MOVE = 0.06  # less than this is jitter
_TREMBLE = 0.01
_CROSSING = 0.35  # a straight way this long shows which edges of the view are the belt's sides
_SETTLED_FRAMES = 10
_OTHER_SIZE = 1.2  # a blob that grows or shrinks by this factor has met a hand or an edge
_CRUMB = 0.25  # of the area of the largest thing in view
_OTHER_LEVELS, _OTHER_SHARE = 40, 0.25  # this much change in this much of a part, and it has moved


class Sighting(NamedTuple):
    shot: Shot
    scene: Scene
    blob: Blob

    def replaced_in(self, scene: Scene) -> bool:
        """Whether something else shows in its place."""
        place = cv2.fillConvexPoly(np.zeros(scene.view.shape[:2], np.uint8), self.blob.hull, 1)
        change = cv2.absdiff(scene.view, self.scene.view)[place > 0]
        return bool((change > _OTHER_LEVELS).mean() > _OTHER_SHARE)


class Track:
    def __init__(self, first: Sighting, velocity: Array | None, now: float, split: bool) -> None:
        """`split`: it came into being where something else had been."""
        self.last, self.velocity = first, velocity  # in views for each frame, if known
        self.best: Sighting | None = None  # the most central that shows it whole
        self.judged: Sighting | None = None
        self.fault: str | None = None
        self.moved = now
        self._first = self._moved_to = self._rests_at = first.blob
        self._travel = np.zeros(2)
        self._frames = self._still = 0
        self._largest, self._split = 0.0, split
        self._dwarfed, self._touched, self._replaced = True, False, False
        self._note(now)

    def expected(self, number: int) -> Array:
        """Where its edges should be in that frame."""
        frames = number - self.last.shot.number
        step = 0 if self.velocity is None else frames * self.velocity
        blob = self.last.blob
        enters = blob.cut & (np.array([[1], [-1]]) * step > 0)  # more of it is still to come
        edges: Array = blob.edges + ~enters * step
        return edges

    def miss(self, blob: Blob, number: int) -> float:
        """How far `blob` is from where this one should be; infinite if it cannot be this one."""
        edges = self.expected(number)
        miss = float(np.hypot(*blob.centre - edges.clip(0, 1).mean(axis=0)))
        if self.velocity is None:
            return miss if miss < 0.5 else np.inf
        size = max(np.ptp(edges, axis=0).max(), np.ptp(blob.edges, axis=0).max())
        gone = (edges[0] > 1 + _MOVE).any() or (edges[1] < -_MOVE).any()
        return miss if miss < size and not gone else np.inf

    def owns(self, blob: Blob) -> bool:
        """In changing light, the outline of a part that has not moved may fall into pieces."""
        return bool(self.judged and not self._replaced and self.judged.blob.covers(blob.centre))

    def follow(self, sighting: Sighting, now: float) -> None:
        before, after = self.last.blob, sighting.blob
        seen = ~(before.cut | after.cut)  # an edge that the view cuts off seems not to move
        step = ((after.edges - before.edges) * seen).sum(axis=0) / seen.sum(axis=0).clip(1)
        self.velocity = step / max(1, sighting.shot.number - self.last.shot.number)
        self._travel += step
        self.last = sighting
        self._note(now)

    def _note(self, now: float) -> None:
        blob = self.last.blob
        self._frames += 1
        self._still += 1
        self._largest = max(self._largest, blob.area)
        self._dwarfed &= any(blob.area < _CRUMB * other.area for other in self.last.scene.blobs)
        if np.abs(blob.edges - self._rests_at.edges).max() > _TREMBLE:
            self._rests_at, self._still = blob, 0
        if _apart(blob, self._moved_to):
            self._moved_to, self.moved = blob, now
        if self.judged:
            self._touched |= not 1 / _OTHER_SIZE < blob.area / self.judged.blob.area < _OTHER_SIZE
            self._replaced = self._replaced or self.judged.replaced_in(self.last.scene)
        elif self._whole and not (self.best and self.best.blob.offset <= blob.offset):
            self.best = self.last

    @property
    def _whole(self) -> bool:
        """A part may reach over the belt's sides, but not over the edge where it comes or goes."""
        way = np.abs(self._travel)
        sides = (way[::-1] > _CROSSING) & (way < way[::-1] / 4)
        return not (self.last.blob.cut & ~sides).any()

    @property
    def _settled(self) -> bool:
        """A part that a belt has stopped short of the centre will come nearer."""
        blob = self.last.blob
        by_belt = self._first.cut.any() and self._largest < _OTHER_SIZE * blob.area
        centre_is_ahead = np.dot(0.5 - blob.centre, self._travel) > _MOVE * np.hypot(*self._travel)
        short = by_belt and centre_is_ahead
        return self._still >= _SETTLED_FRAMES and self._whole and not short

    def due(self) -> Sighting | None:
        """What to judge now. After a hand has been at a judged part, it may be another part."""
        if self.stray:
            return None
        if self._settled and (not self.judged or (self._touched and self._replaced)):
            return self.last
        if self.best and self._whole and _apart(self.last.blob, self.best.blob):
            return self.best
        return None

    def close(self, judged: Sighting, fault: str | None) -> None:
        self.best, self.judged, self.fault = None, judged, fault
        self._touched = self._replaced = False

    @property
    def endless(self) -> bool:
        """It reaches from the edge where parts come to the one where they go."""
        spans, way = self.last.blob.cut.all(axis=0), np.abs(self._travel)
        stays = self._still >= _SETTLED_FRAMES and not self._whole
        return bool((spans & ((way > 0.5) | (stays & (way[::-1] < _MOVE)))).any())

    @property
    def only_reached_in(self) -> bool:
        """Like a hand, it is at the edge where it came in, and was never free of it."""
        came, goes = self._first.cut, self.last.blob.cut
        turned = (came & goes).any() and not (came[::-1] & goes).any()
        return bool(self._frames > 2 and turned and not self.best)

    @property
    def stray(self) -> bool:
        """A reflection, or a piece of something else, which no belt has carried."""
        piece = self._dwarfed or (self._split and not (self._settled or self.judged))
        return bool(piece and np.abs(self._travel).max() < _CROSSING)


def _apart(one: Blob, other: Blob) -> bool:
    return bool(np.hypot(*one.centre - other.centre) > _MOVE)
