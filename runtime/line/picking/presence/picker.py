"""One verdict for each part that the presence gate sees, or an error in its place."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from time import monotonic

import numpy as np

from ....arrays import Array
from ....errors import FrameError
from ...shots import Clock, Shot, Source
from ..picker import Pick, Picker
from .blobs import Blob
from .follower import Follower
from .gate import PresenceGate, Scene
from .tracks import Sighting, Track

_STUCK_S = 10
_TWO_PARTS = 1.6  # times the usual part's area
_USUAL_OF = 15  # parts

_BLIND = "the view looks nothing like the empty frame: check the light and the lens"
_STUCK = "the view is not clearing: check the belt and the light"
_TOUCHING = "parts touch, so they cannot be judged one by one"
_ENDLESS = "parts touch, or one is longer than the view"
_NEVER_WHOLE = "a part was never wholly in view"
_TOO_FAST = "parts move too far between frames to be told apart: the view has to clear"
_MISSED = "so many frames were dropped that a part may have gone by unseen"


class OnPresence(Picker):
    """Parts may move in any direction, or be put down by hand."""

    def __init__(self, gate: PresenceGate, clock: Clock = monotonic) -> None:
        self._gate, self._clock = gate, clock
        self._follower = Follower()
        self._areas = deque[float](maxlen=_USUAL_OF)
        self._velocity: Array | None = None  # of the last part that was judged
        self._number = 0

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        if shot:
            yield from ((picked, None) for picked in self._offer(shot))
        if source.ended:
            yield from ((picked, None) for picked in self._flush())

    def _offer(self, shot: Shot) -> list[Shot]:
        dropped, self._number = shot.number - self._number - 1, shot.number
        if shot.error or shot.image is None:
            return [*self._flush(), shot]
        try:
            scene = self._gate.look(shot.image)
        except FrameError as error:
            return [*self._flush(), replace(shot, image=None, error=str(error))]
        if scene.blind:
            return self._give_up(shot, _BLIND)
        if self.trouble == _TOO_FAST and scene.shows_part:
            return []
        views_per_frame = 0 if self._velocity is None else np.abs(self._velocity).max()
        missed = dropped * views_per_frame > 1
        faults = [*self._flush(), replace(shot, error=_MISSED)] if missed else []
        return faults + self._advance(shot, scene)

    def _give_up(self, shot: Shot, cause: str) -> list[Shot]:
        """One error when the trouble begins."""
        known, self.trouble = self.trouble == cause, cause
        return [] if known else [*self._flush(), replace(shot, error=cause)]

    def _flush(self) -> list[Shot]:
        """Judge the parts in view as best they were seen, and stop following them."""
        tracks, self._follower = self._follower.tracks, Follower()
        waiting = (track for track in tracks if not (track.judged or track.stray))
        return [self._judge(track, track.best) for track in waiting]

    def _advance(self, shot: Shot, scene: Scene) -> list[Shot]:
        lost = self._follower.follow(shot, scene, self._clock())
        if self._follower.confused:
            self._follower = Follower()  # none of its tracks can be trusted
            return self._give_up(shot, _TOO_FAST)
        tracks = self._follower.tracks
        picked = [self._gone_unjudged(track, shot.number) for track in lost if not track.judged]
        picked += map(self._verdict, tracks)
        causes = (track.fault or (_STUCK if self._stuck(track) else None) for track in tracks)
        self.trouble = next(filter(None, causes), None)
        return [each for each in picked if each]

    def _gone_unjudged(self, track: Track, number: int) -> Shot | None:
        if track.only_reached_in or track.stray:
            return None
        place = track.expected(number).mean(axis=0)
        for other in self._follower.tracks:
            if other.last.blob.covers(place):
                other.fault = _TOUCHING
                return self._refuse(track, _TOUCHING)
        return self._judge(track, track.best)

    def _verdict(self, track: Track) -> Shot | None:
        if sighting := track.due():
            return self._judge(track, sighting)
        if track.endless and not track.fault:
            return self._refuse(track, _ENDLESS)
        if self._stuck(track) and not (track.judged or track.best):
            return self._refuse(track, _STUCK)
        return None

    def _stuck(self, track: Track) -> bool:
        return self._clock() - track.moved > _STUCK_S and not track.stray

    def _judge(self, track: Track, sighting: Sighting | None) -> Shot:
        if sighting is None:
            return self._refuse(track, _NEVER_WHOLE)
        shot, scene, blob = sighting
        touching = self._is_several(blob)
        self._areas.append(blob.area)
        self._velocity = track.velocity
        track.close(sighting, _TOUCHING if touching else None)
        if touching:
            return replace(shot, error=_TOUCHING)
        assert shot.image is not None
        alone = self._gate.alone(shot.image, scene, blob)
        return shot if alone is shot.image else replace(shot, image=alone, is_as_filed=False)

    def _is_several(self, blob: Blob) -> bool:
        too_large = self._areas and blob.area > _TWO_PARTS * median(self._areas)
        return too_large or blob.has_waist()

    def _refuse(self, track: Track, cause: str) -> Shot:
        track.close(track.last, cause)
        return replace(track.last.shot, error=cause)
