"""What every way to pick frames can do, and the plainest way."""

from collections.abc import Iterator

from ..shots import Shot, Source
from .triggers import Trigger, Triggers

Pick = tuple[Shot, Trigger | None]


class Picker:
    triggers: Triggers | None = None
    trouble: str | None = None  # why parts cannot get their verdicts; the station is then unhealthy
    unmatched = 0  # pictures that belonged to no trigger

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        """What is due now. `shot` is None when the source gave nothing and only time has passed."""
        raise NotImplementedError


class EveryFrame(Picker):
    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        if shot:
            yield shot, None
