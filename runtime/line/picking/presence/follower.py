"""Which blob of this frame is which thing of the last."""

import numpy as np

from ...shots import Shot
from .blobs import SMALLEST_PART, Blob
from .gate import Scene
from .tracks import Sighting, Track

_ALIKE = 1.5  # areas within this factor may be the same product
_MARGIN = 0.02  # of the view


class Follower:
    def __init__(self) -> None:
        self.tracks: list[Track] = []  # oldest first
        self.confused = False  # in the last frame, a part came from nowhere or vanished

    def follow(self, shot: Shot, scene: Scene, now: float) -> list[Track]:
        """Returns the tracks that have ended."""
        before = [track.last for track in self.tracks]
        lost, blobs = self._pair(shot, scene, now)
        self.tracks = [track for track in self.tracks if track not in lost]
        new = [
            blob
            for blob in blobs
            if blob.area >= SMALLEST_PART and not any(track.owns(blob) for track in self.tracks)
        ]
        frames = shot.number - before[0].shot.number if before else 0
        self.confused = any(self._stays_in_view(blob, -frames) for blob in new) or any(
            self._stays_in_view(track.last.blob, frames) for track in lost
        )
        velocity = self.tracks[-1].velocity if self.tracks else None
        for blob in new:
            split = any(other.blob.covers(blob.centre) for other in before)
            self.tracks.append(Track(Sighting(shot, scene, blob), velocity, now, split))
        return lost

    def _pair(self, shot: Shot, scene: Scene, now: float) -> tuple[list[Track], list[Blob]]:
        """The nearest first. Returns the tracks and the blobs that are left over."""
        # A blob that hovers at the smallest size must not come and go as many parts.
        blobs = [blob for blob in scene.blobs if blob.area >= SMALLEST_PART / 2]
        lost = self.tracks.copy()
        pairs = [(track.miss(blob, shot.number), track, blob) for track in lost for blob in blobs]
        for miss, track, blob in sorted(pairs, key=lambda pair: pair[0]):
            if np.isfinite(miss) and track in lost and blob in blobs:
                track.follow(Sighting(shot, scene, blob), now)
                lost.remove(track)
                blobs.remove(blob)
        return lost, blobs

    def _stays_in_view(self, blob: Blob, frames: int) -> bool:
        """Moving as the parts like it do, it would be in plain view so many frames from now."""
        places = [
            blob.edges + frames * track.velocity
            for track in self.tracks
            if track.velocity is not None and _alike(blob, track.last.blob)
        ]
        return bool(places) and bool((np.abs(np.array(places) - 0.5) < 0.5 - _MARGIN).all())


def _alike(one: Blob, other: Blob) -> bool:
    whole = not (one.cut.any() or other.cut.any())
    return whole and 1 / _ALIKE < one.area / other.area < _ALIKE
