"""One verdict for each part that the presence gate sees."""

from collections.abc import Iterator
from time import monotonic

from .picking import EveryFrame, Pick
from .presence import PresenceGate
from .shots import Shot, Source

_STUCK_S = 10


class OnPresence(EveryFrame):
    def __init__(self, gate: PresenceGate) -> None:
        self._gate, self._moved = gate, monotonic()

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        failed = shot is not None and shot.image is None
        best = self._gate.offer(shot) if shot and not failed else None
        if best := best or (self._gate.flush() if failed or source.ended else None):
            yield best, None
        if best or not self._gate.occupied:
            self._moved = monotonic()
        stuck = monotonic() - self._moved > _STUCK_S
        self.trouble = "the view is not clearing: check the light and the belt" if stuck else None
        if shot and failed:
            yield shot, None
