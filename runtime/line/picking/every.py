"""Which frames get a verdict. The plain choice is every one."""

from collections.abc import Iterator

from ..shots import Shot, Source
from .triggers import Trigger, Triggers

Pick = tuple[Shot, Trigger | None]


class EveryFrame:
    triggers: Triggers | None = None
    trouble: str | None = None  # why parts cannot get their verdicts; the station is then unhealthy
    unmatched = 0  # pictures that belonged to no trigger

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        """What is due, now that the source gave `shot`, or nothing for a tick."""
        if shot:
            yield shot, None
