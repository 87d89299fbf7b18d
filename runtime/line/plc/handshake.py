"""What a PLC can ask and see, in no protocol's terms. Each protocol is an adapter on it."""

from dataclasses import dataclass
from math import nan

from ...result import Result
from ...verdicts import Verdict, is_flagged
from ..station import Station
from ..verdicts import LineVerdict

VERDICT_CODES = {None: 0, "pass": 1, "reject": 2, "error": 3, "review": 4}
_DRIFTS = {"drift", "moved"}  # the line no longer looks as it did at calibration


@dataclass(frozen=True)
class ViewSignals:
    name: str
    verdict: Verdict | None  # None while there is no valid result
    log_density: float  # NaN unless the view was judged
    gamma: float  # that it was judged by, or else the active model's; NaN with no product


@dataclass(frozen=True)
class Signals:
    busy: bool
    verdict: Verdict | None  # None while there is no valid result
    fault: bool  # the verdict is an error, or there is none and the station cannot inspect
    sequence: int
    part: str | None  # the id of the part that `busy` or `verdict` is about
    id: str | None  # of the verdict, once the station has given it
    views: tuple[ViewSignals, ...]
    view: str | None  # the name of the one that gave the result, if any did
    heartbeat: int  # counts half seconds while the loop runs
    alarms: dict[str, str]
    product: str | None

    @property
    def worst(self) -> ViewSignals:
        """The view that gave the result, or else the first."""
        return next((view for view in self.views if view.name == self.view), self.views[0])

    @property
    def flags(self) -> dict[str, bool]:
        """A review is a reject too, so that a program that knows no reviews holds it back."""
        return {
            "busy": self.busy,
            "valid": self.verdict is not None,
            "pass": self.verdict == "pass",
            "reject": self.verdict is not None and is_flagged(self.verdict),
            "review": self.verdict == "review",
            "fault": self.fault,
            "drift": bool(self.alarms.keys() & _DRIFTS),
            "alarm": bool(self.alarms.keys() - _DRIFTS),
            "provisional": "provisional" in self.alarms,
        }


@dataclass(frozen=True)
class _Shown:
    sequence: int = 0
    part: str | None = None
    answer: LineVerdict | None = None
    failed: bool = False  # whatever the answer says
    busy: bool = False

    @property
    def verdict(self) -> Verdict | None:
        if self.failed:
            return "error"
        return self.answer.outcome.verdict if self.answer else None

    def view(self, place: int, name: str, gamma: float | None) -> ViewSignals:
        outcome = self.answer.views[place].outcome if self.answer and not self.failed else None
        if isinstance(outcome, Result):
            return ViewSignals(name, outcome.verdict, outcome.log_density, outcome.gamma)
        return ViewSignals(name, self.verdict and "error", nan, nan if gamma is None else gamma)


class Handshake:
    """The signals are worked out at each read, so they are right even while the loop hangs."""

    def __init__(self, station: Station, lifetime_s: float = 1) -> None:
        self._station, self._lifetime_s = station, lifetime_s
        self.takes_triggers = station.triggers is not None
        self._level: bool | None = None  # of the trigger signal; unknown after a start
        self._failed: LineVerdict | None = None  # once shown as a fault, it stays one

    def limit_sequence(self, highest: int) -> None:
        """To what this protocol can show. A higher one could be taken for another part's."""
        if triggers := self._station.triggers:
            triggers.highest_sequence = min(highest, triggers.highest_sequence or highest)

    def set_trigger(self, level: bool, sequence: int, part: str | None = None) -> None:
        """For a PLC that holds a signal: only a rise that we saw from its start is a trigger."""
        before, self._level = self._level, level
        if level and not before and self._station.triggers:
            stale = "the trigger was already 1 when the station started: write 0 first"
            refusal = stale if before is None else None
            self._station.triggers.fire(sequence, refusal=refusal, part=part)

    def request(self, sequence: int | None, held_s: float = 0, part: str | None = None) -> None:
        """For a trigger that is a message, which its carrier may have held for `held_s`."""
        if self._station.triggers:
            self._station.triggers.fire(sequence, held_s, part=part)

    def select(self, product: str) -> None:
        self._station.models.select(product)

    def hold_selection(self, product: str, *, changed: bool) -> None:
        """For a PLC that writes its choice in every cycle. A broken model is tried only once."""
        if changed or product != self._station.models.wanted:
            self.select(product)

    def signals(self) -> Signals:
        station = self._station
        status = station.status()
        healthy, views = status["healthy"], enumerate(status["views"])
        shown = self._triggered() if self.takes_triggers else self._untriggered(healthy)
        return Signals(
            busy=shown.busy,
            verdict=shown.verdict,
            fault=shown.verdict == "error" or not (healthy or shown.verdict or shown.busy),
            sequence=shown.sequence,
            part=shown.part,
            id=shown.answer.id if shown.answer else None,
            views=tuple(shown.view(place, view["view"], view["gamma"]) for place, view in views),
            view=shown.answer.worst.name if shown.answer and not shown.failed else None,
            heartbeat=int(2 * station.ticked),
            alarms=station.alarms.active,
            product=station.models.active,
        )

    def _triggered(self) -> _Shown:
        if not (trigger := self._station.triggers and self._station.triggers.latest):
            return _Shown()
        with trigger.lock:
            if trigger.answer.done():
                verdict = trigger.answer.result()
                if verdict.error and verdict.decided > trigger.deadline:
                    self._failed = verdict  # every view has read as a fault since the deadline
                return self._answered(verdict, trigger.sequence)
            is_late = self._station.clock() > trigger.deadline
        return _Shown(trigger.sequence, trigger.part, failed=is_late, busy=not is_late)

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
        station = self._station
        if verdict.model != station.models.wanted or verdict.number <= station.outdated_up_to:
            self._failed = verdict
        return _Shown(sequence, verdict.part, verdict, failed=verdict is self._failed)
