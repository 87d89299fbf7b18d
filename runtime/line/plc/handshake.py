"""What a PLC can ask and see, in no protocol's terms. Modbus and MQTT are adapters on it."""

from dataclasses import dataclass
from math import nan

from ...result import Result
from ...verdicts import Verdict
from ..station import Station
from ..verdicts import LineVerdict


@dataclass(frozen=True)
class Signals:
    busy: bool
    verdict: Verdict | None  # None while there is no valid result
    fault: bool  # the verdict is an error, or there is none and the station cannot inspect
    sequence: int
    log_density: float  # NaN unless the part was judged
    heartbeat: int  # counts half seconds while the loop runs
    alarms: dict[str, str]
    product: str | None


@dataclass(frozen=True)
class _Shown:
    sequence: int = 0
    result: Result | None = None
    failed: bool = False
    busy: bool = False

    @property
    def verdict(self) -> Verdict | None:
        if self.failed:
            return "error"
        return self.result.verdict if self.result else None


class Handshake:
    """The signals are worked out at each read, so they are right even while the loop hangs."""

    def __init__(self, station: Station, lifetime_s: float = 1) -> None:
        self._station, self._lifetime_s = station, lifetime_s
        self.takes_triggers = station.triggers is not None
        self._level: bool | None = None  # of the trigger signal; unknown after a start
        self._failed: LineVerdict | None = None  # once shown as a fault, it stays one

    def set_trigger(self, level: bool, sequence: int) -> None:
        """For a PLC that holds a signal: only a rise that we saw from its start is a trigger."""
        before, self._level = self._level, level
        if level and not before and self._station.triggers:
            stale = "the trigger was already 1 when the station started: write 0 first"
            self._station.triggers.fire(sequence, refusal=stale if before is None else None)

    def request(self, sequence: int | None, held_s: float = 0) -> None:
        """For a trigger that is a message, which its carrier may have held for `held_s`."""
        if self._station.triggers:
            self._station.triggers.fire(sequence, held_s)

    def select(self, product: str) -> None:
        self._station.models.select(product)

    def signals(self) -> Signals:
        station = self._station
        healthy = station.status()["healthy"]
        shown = self._triggered() if self.takes_triggers else self._untriggered(healthy)
        return Signals(
            busy=shown.busy,
            verdict=shown.verdict,
            fault=shown.failed or not (healthy or shown.verdict or shown.busy),
            sequence=shown.sequence,
            log_density=shown.result.log_density if shown.result else nan,
            heartbeat=int(2 * station.ticked),
            alarms=station.alarms.active,
            product=station.models.active,
        )

    def _triggered(self) -> _Shown:
        if not (trigger := self._station.triggers and self._station.triggers.latest):
            return _Shown()
        with trigger.lock:
            if trigger.answer.done():
                return self._answered(trigger.answer.result(), trigger.sequence)
            is_late = self._station.clock() > trigger.deadline
        return _Shown(trigger.sequence, failed=is_late, busy=not is_late)

    def _untriggered(self, healthy: bool) -> _Shown:
        """A result lasts from the capture of the frame that made it due. Later, it is a fault."""
        if not (verdict := self._station.current):
            return _Shown()
        expires = verdict.as_of + self._lifetime_s
        if verdict.decided >= expires:
            self._failed, expires = verdict, verdict.decided + self._lifetime_s
        if self._station.clock() >= expires:
            return _Shown()
        if not healthy:
            self._failed = verdict
        return self._answered(verdict, verdict.number)

    def _answered(self, verdict: LineVerdict, sequence: int) -> _Shown:
        is_sound = verdict is not self._failed and verdict.model == self._station.models.wanted
        if is_sound and isinstance(verdict.outcome, Result):
            return _Shown(sequence, verdict.outcome)
        self._failed = verdict
        return _Shown(sequence, failed=True)
