"""Which frames get a verdict: every one, one for each trigger, or one for each part."""

from collections.abc import Iterator
from dataclasses import replace
from time import monotonic

from .presence import PresenceGate
from .shots import Shot, Source
from .triggers import Trigger, Triggers

Pick = tuple[Shot, Trigger | None]


class EveryFrame:
    triggers: Triggers | None = None
    trouble: str | None = None  # why parts may be going by with no verdict

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        """What is due, now that the source gave `shot`, or nothing for a tick."""
        if shot:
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
        if self._gate and shot.image is not None and not self._gate.shows_part(shot.image):
            return replace(shot, error="the triggered frame shows no part")
        return shot
