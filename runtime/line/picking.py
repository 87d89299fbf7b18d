"""Which frames get a verdict: every one, one for each trigger, or one for each part."""

import math
from collections.abc import Iterator
from dataclasses import replace
from time import monotonic

from .presence import PresenceGate
from .shots import Shot, Source
from .triggers import Trigger, Triggers

Pick = tuple[Shot, Trigger | None]

_STUCK_S = 10


class EveryFrame:
    triggers: Triggers | None = None
    trouble: str | None = None  # why parts may be going by with no verdict

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        """What is due, now that the source gave `shot`, or nothing for a tick."""
        if shot:
            yield shot, None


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


class OnTrigger(EveryFrame):
    """With a gate, a triggered frame of the empty conveyor is an error whatever its score."""

    triggers: Triggers

    def __init__(self, triggers: Triggers, gate: PresenceGate | None = None) -> None:
        self.triggers, self._gate, self._number = triggers, gate, 0

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        self._number = shot.number if shot else self._number
        trigger = self.triggers.pending
        if shot and shot.image is None:
            yield shot, trigger
        elif shot and trigger and shot.not_before >= trigger.earliest:
            yield self._checked(shot), trigger
        elif trigger and monotonic() > trigger.deadline:
            yield (
                Shot(source.name, self._number, error="no frame came before the deadline"),
                trigger,
            )
        while self.triggers.overruns:
            error = "overrun: the trigger came before the last one was answered"
            yield Shot(source.name, self._number, error=error), self.triggers.overruns.popleft()

    def _checked(self, shot: Shot) -> Shot:
        if self._gate and shot.image is not None and math.isinf(self._gate.offset(shot.image)):
            return replace(shot, error="the triggered frame shows no part")
        return shot
