"""The loop: a source, a way to pick frames, a model, and outputs."""

import logging
import threading
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from time import monotonic
from typing import Any

from ..result import Fault, Result
from ..verdicts import no_verdicts
from .health.alarms import Alarms
from .models import Models
from .outputs import Output
from .picking.picker import EveryFrame, Picker
from .picking.triggers import Trigger
from .shots import Clock, Shot, Source
from .verdicts import LineVerdict

_TICK_S = 0.1
_HUNG_S = 10
_RECORDING_BACKLOG = 8  # verdicts by which a recording may run ahead of an output

log = logging.getLogger("gpnd")


class Station:
    """One thread iterates `verdicts`; others may read its state, fire triggers and `stop` it."""

    def __init__(
        self,
        source: Source,
        models: Models,
        picker: Picker | None = None,
        clock: Clock = monotonic,
    ) -> None:
        self.source, self.models, self.picker = source, models, picker or EveryFrame()
        self.clock, self.triggers = clock, self.picker.triggers
        self.outputs: list[Output[Any]] = []
        self.alarms = Alarms()
        self.counts = no_verdicts()
        self.latest: LineVerdict | None = None
        self.current: LineVerdict | None = None  # the latest that is not of a backlog
        self.ticked = clock()  # the loop's sign of life
        self._stopping = threading.Event()
        self._last_shot: Shot | None = None

    def stop(self) -> None:
        self._stopping.set()

    def verdicts(self) -> Iterator[LineVerdict]:
        """Until the source ends or `stop` is called. Then the outputs are flushed."""
        try:
            with self.triggers.pulse.beating() if self.triggers else nullcontext():
                while not (self._stopping.is_set() or self.source.ended):
                    yield from self.step(_TICK_S)
                    if not self.source.live:
                        self._wait_for_outputs()
        finally:
            for output in self.outputs:
                output.close()
                if output.lost:
                    log.warning("the %s output lost %d verdicts", output.name, output.lost)

    def _wait_for_outputs(self) -> None:
        """A recording can wait, and so loses nothing to a slow output."""
        for output in self.outputs:
            output.drain(self._stopping, 0 if self.source.ended else _RECORDING_BACKLOG)

    def step(self, timeout_s: float) -> Iterator[LineVerdict]:
        """One turn of the loop: wait for a shot, and decide what is due."""
        shot = self.source.get(timeout_s)
        if shot and shot.image is not None:  # camera SDKs write the next frame over this one
            shot = replace(shot, image=shot.image.copy())
        self._tick(shot)
        for picked, trigger in self.picker.picks(self.source, shot):
            self.alarms.set("picking", self.picker.trouble)  # in time for this verdict
            yield self._decide(picked, trigger)
        self.alarms.set("picking", self.picker.trouble)

    def _tick(self, shot: Shot | None) -> None:
        self.ticked, self._last_shot = self.clock(), shot or self._last_shot
        self.models.refresh(self.alarms)
        self.alarms.set("source", self.source.outage(self._last_shot))
        for output in self.outputs:
            output.report(self.alarms)

    def _decide(self, shot: Shot, trigger: Trigger | None) -> LineVerdict:
        outcome = self.models.judge(shot, self.alarms)
        if trigger:
            with trigger.lock:
                if self.clock() > trigger.deadline and not isinstance(outcome, Fault):
                    error = "the verdict missed its deadline"
                    outcome = Fault(shot.source, error, outcome.gamma, outcome.model_id)
                trigger.answer.set_result(verdict := self._record(shot, outcome, trigger.sequence))
        else:
            verdict = self._record(shot, outcome, None)
        for output in self.outputs:
            output.send(verdict)
        return verdict

    def _record(self, shot: Shot, outcome: Result | Fault, sequence: int | None) -> LineVerdict:
        self.counts[outcome.verdict] += 1
        number, model, dropped = self.counts.total(), self.models.active, self.source.dropped
        now, as_of = self.clock(), (self._last_shot or shot).not_before
        self.latest = LineVerdict(number, shot, outcome, now, model, sequence, dropped, as_of)
        if not shot.backlog:
            self.alarms.note_frame(self._unexplained_error(outcome))
            self.current = self.latest
        return self.latest

    def _unexplained_error(self, outcome: Result | Fault) -> str | None:
        """One that no other alarm accounts for."""
        explained = not self.models.ready or {"source", "picking"} & self.alarms.active.keys()
        return outcome.error if isinstance(outcome, Fault) and not explained else None

    def status(self) -> dict[str, Any]:
        """`healthy` says that it can inspect; other alarms may be active all the same."""
        alarms, scorer = self.alarms.active, self.models.scorer if self.models.ready else None
        return {
            "healthy": bool(scorer)
            and not {"source", "frames"} & alarms.keys()
            and not self.picker.trouble
            and self.clock() - self.ticked < _HUNG_S,
            "alarms": alarms,
            "source": self.source.name,
            "counts": dict(self.counts),
            "dropped": self.source.dropped,
            "unmatched": self.picker.unmatched,
            "lost": {output.name: output.lost for output in self.outputs},
            "models": self.models.names,
            "model": self.models.active,
            "model_id": scorer and scorer.model_id,
            "gamma": scorer and scorer.gamma,
            "provisional": scorer and scorer.threshold.provisional,
        }
