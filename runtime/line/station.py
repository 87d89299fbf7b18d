"""The loop: a source, a way to pick frames, a model, and outputs."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator
from time import monotonic
from typing import Any

from ..result import Fault, Result
from .alarms import Alarms
from .models import Models
from .outputs import Output
from .picking import EveryFrame
from .shots import Shot, Source
from .triggers import Trigger
from .verdicts import Verdict

_TICK_S = 0.1
_HUNG_S = 10
_FAULTS_IN_A_ROW = 5
_RECORDING_BACKLOG = 8

log = logging.getLogger("gpnd")


class Station:
    """One thread iterates `verdicts`; others may read its state, fire triggers and `stop` it."""

    def __init__(self, source: Source, models: Models, picker: EveryFrame | None = None) -> None:
        self.source, self.models, self.picker = source, models, picker or EveryFrame()
        self.triggers = self.picker.triggers
        self.outputs: list[Output[Any]] = []
        self.alarms = Alarms()
        self.counts = Counter({"pass": 0, "reject": 0, "error": 0})
        self.latest: Verdict | None = None
        self.ticked = monotonic()  # the loop's sign of life
        self._stopping = threading.Event()
        self._faults = 0

    def stop(self) -> None:
        self._stopping.set()

    def verdicts(self) -> Iterator[Verdict]:
        """Until the source ends or `stop` is called. Then the outputs are flushed."""
        try:
            while not (self._stopping.is_set() or self.source.ended):
                shot = self.source.get(_TICK_S)
                self._tick(shot)
                for picked, trigger in self.picker.picks(self.source, shot):
                    yield self._decide(picked, trigger)
                for output in () if self.source.live else self.outputs:
                    output.drain(self._stopping, 0 if self.source.ended else _RECORDING_BACKLOG)
        finally:
            for output in self.outputs:
                output.close()
                if output.lost:
                    log.warning("the %s output lost %d verdicts", output.name, output.lost)

    def _tick(self, shot: Shot | None) -> None:
        self.ticked = monotonic()
        self.models.refresh(self.alarms)
        if shot:
            self.alarms.set("source", shot.error)
        self.alarms.set("picking", self.picker.trouble)
        for output in self.outputs:
            output.report(self.alarms)

    def _decide(self, shot: Shot, trigger: Trigger | None) -> Verdict:
        outcome, now = self.models.judge(shot, self.alarms), monotonic()
        if trigger and now > trigger.deadline and not isinstance(outcome, Fault):
            error = "the verdict missed its deadline"
            outcome = Fault(shot.source, error, outcome.gamma, outcome.model_id)
        self._count(outcome)
        sequence = trigger.sequence if trigger else None
        self.latest = verdict = Verdict(
            self.counts.total(),
            shot,
            outcome,
            now,
            self.models.active,
            sequence,
            self.source.dropped,
        )
        if trigger:
            trigger.answer.set_result(verdict)
        for output in self.outputs:
            output.send(verdict)
        return verdict

    def _count(self, outcome: Result | Fault) -> None:
        """A failed lamp gives frames, but only ones that cannot be judged."""
        self.counts[outcome.verdict] += 1
        self._faults = self._faults + 1 if isinstance(outcome, Fault) else 0
        lasting = self._faults >= _FAULTS_IN_A_ROW and self.models.ready
        self.alarms.set("frames", outcome.error if isinstance(outcome, Fault) and lasting else None)

    def status(self) -> dict[str, Any]:
        """`healthy` says that it can inspect; other alarms may be active all the same."""
        alarms, scorer = self.alarms.active, self.models.scorer if self.models.ready else None
        return {
            "healthy": bool(scorer)
            and not {"source", "frames"} & alarms.keys()
            and monotonic() - self.ticked < _HUNG_S,
            "alarms": alarms,
            "source": self.source.name,
            "counts": dict(self.counts),
            "dropped": self.source.dropped,
            "lost": {output.name: output.lost for output in self.outputs},
            "models": self.models.names,
            "model": self.models.active,
            "model_id": scorer and scorer.model_id,
            "gamma": scorer and scorer.gamma,
            "provisional": scorer and scorer.threshold.provisional,
        }
