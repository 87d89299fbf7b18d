"""The loop: cameras, a way to pick their frames, a model for each view, and outputs."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from time import monotonic
from typing import Any

from ..result import Fault
from ..scorer import Scorer
from ..verdicts import no_verdicts
from .cameras import Camera, Cameras, Sighted
from .health.alarms import Alarms
from .health.reject_run import RejectRun
from .models import Models
from .outputs import Output
from .picking.picker import EveryFrame, Picker
from .record.reading import LineRecord
from .replay import Outcomes, judged_ahead, replay_workers
from .shots import Clock, LineError, Source
from .verdicts import LineVerdict, ViewVerdict, new_run_id

_TICK_S = 0.1
_LOOK_S = 1
_HUNG_S = 10
_RECORDING_BACKLOG = 8  # verdicts by which a recording may run ahead of an output

log = logging.getLogger("gpnd")


class Station:
    """One thread iterates `verdicts`; others may read its state, fire triggers and `stop` it.

    It takes one source, which all views share, or several cameras that each have their picker.
    """

    def __init__(
        self,
        source: Source | Sequence[Camera],
        models: Models,
        picker: Picker | None = None,
        clock: Clock = monotonic,
    ) -> None:
        if not isinstance(source, Sequence):
            source = [Camera(source, picker or EveryFrame(), models.views)]
        if sorted(view for camera in source for view in camera.views) != sorted(models.views):
            raise LineError(f"each of the views {list(models.views)} needs one camera")
        self.cameras, self.models, self.clock = Cameras(source), models, clock
        self.run, self.triggers = new_run_id(), self.cameras.triggers
        self.outputs: list[Output[Any]] = []
        self.record: LineRecord | None = None
        self.alarms = Alarms()
        self.counts = no_verdicts()
        self.live_counts = no_verdicts()  # without the backlog
        self.backlog_count = 0
        self._view_counts = {view: no_verdicts() for view in models.views}
        self.latest: LineVerdict | None = None
        self.current: LineVerdict | None = None  # the latest that is not of a backlog
        self.standing: LineVerdict | None = None  # that one, until a fault or a changeover
        self.outdated_up_to = 0  # the number of the last verdict before another product came
        self._reject_run = RejectRun()
        self._next_look = clock()
        self.ticked = clock()  # the loop's sign of life
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def verdicts(self) -> Iterator[LineVerdict]:
        """Until the source ends or `stop` is called. Then the outputs are flushed."""
        try:
            with self.triggers.pulse.beating() if self.triggers else nullcontext():
                while not (self._stopping.is_set() or self.cameras.ended):
                    workers = replay_workers(self.cameras, self.models)
                    yield from self.step(_TICK_S) if workers == 1 else self._replay(workers)
                    if not self.cameras.live:
                        self._wait_for_outputs()
        finally:
            for output in self.outputs:
                output.close()
                if output.lost:
                    log.warning("the %s output lost %d verdicts", output.name, output.lost)

    def _replay(self, workers: int) -> Iterator[LineVerdict]:
        """The rest of a recording."""
        for judged in judged_ahead(self.models, self._sightings(), workers):
            if self._stopping.is_set():
                return
            self._tick()
            yield self._give(judged.sighted, judged.outcomes())
            self._wait_for_outputs()

    def _sightings(self) -> Iterator[Sighted]:
        while not (self._stopping.is_set() or self.cameras.ended):
            yield from self.cameras.due(self.cameras.get(_TICK_S))

    def _wait_for_outputs(self) -> None:
        """A recording can wait, and so loses nothing to a slow output."""
        for output in self.outputs:
            output.drain(self._stopping, 0 if self.cameras.ended else _RECORDING_BACKLOG)

    def step(self, timeout_s: float) -> Iterator[LineVerdict]:
        """One turn of the loop: wait for a shot, and decide what is due."""
        shots = self.cameras.get(timeout_s)
        self._tick()
        for sighted in self.cameras.due(shots):
            self.alarms.set("picking", self.cameras.trouble)  # in time for this verdict
            yield self._decide(sighted)
        self.alarms.set("picking", self.cameras.trouble)
        self._look_for_light()

    def _look_for_light(self) -> None:
        """A mended lamp shows in the frames between parts, so that fault ends without a part."""
        failed = self.current if "frames" in self.alarms.active else None
        if failed and self.models.ready and self.clock() >= self._next_look:
            self._next_look = self.clock() + _LOOK_S
            then = {view.name: view.shot for view in failed.views if view.shot.has_frame}
            if not self.models.are_fit(then) and self.models.are_fit(self.cameras.latest):
                self.alarms.note_frame(None)

    def _tick(self) -> None:
        self.ticked = self.clock()
        if self.models.refresh(self.alarms):
            self._start_afresh()
        self.alarms.set("source", self.cameras.outage)
        if not self._can_inspect():
            self.standing = None
        for output in self.outputs:
            output.report(self.alarms)

    def _start_afresh(self) -> None:
        """After a changeover, or after the same product was loaded again."""
        if self.latest and self.latest.model != self.models.active:
            self.outdated_up_to = self.latest.number
        self.standing, self._reject_run = None, RejectRun()
        self.alarms.set("reject_run", None)
        self.alarms.note_frame(None)

    def _decide(self, sighted: Sighted) -> LineVerdict:
        return self._give(sighted, self.models.judge(sighted.shots))

    def _give(self, sighted: Sighted, outcomes: Outcomes) -> LineVerdict:
        if trigger := sighted.trigger:
            with trigger.lock:
                if self.clock() > trigger.deadline:
                    outcomes = _too_late(outcomes)
                trigger.answer.set_result(verdict := self._record(sighted, outcomes))
        else:
            verdict = self._record(sighted, outcomes)
        for output in self.outputs:
            output.send(verdict)
        if not verdict.shot.backlog:
            self._observe(verdict)
        return verdict

    def _observe(self, verdict: LineVerdict) -> None:
        """After the verdict has gone out, so that it waits for none of this."""
        may_repeat = self.cameras.may_repeat
        self.models.observe(verdict, may_repeat, self.alarms)
        self._reject_run.observe(verdict.outcome.verdict, verdict.decided, may_repeat)
        self.alarms.set("reject_run", self._reject_run.cause)

    def _record(self, sighted: Sighted, outcomes: Outcomes) -> LineVerdict:
        verdict = LineVerdict(
            run=self.run,
            number=self.counts.total() + 1,
            views=tuple(ViewVerdict(v, sighted.shots[v], outcomes[v]) for v in self.models.views),
            decided=self.clock(),
            model=self.models.active,
            sequence=sighted.trigger.sequence if sighted.trigger else None,
            part=sighted.part,
            dropped=self.cameras.dropped,
            as_of=sighted.as_of,
        )
        self.latest = kept = verdict.packed()
        self._count(verdict)
        if not verdict.shot.backlog:
            self.alarms.note_frame(self._unexplained_error(verdict))
            self.current, self.standing = kept, kept if self._can_inspect() else None
        return verdict

    def _count(self, verdict: LineVerdict) -> None:
        self.counts[verdict.outcome.verdict] += 1
        self.live_counts[verdict.outcome.verdict] += not verdict.shot.backlog
        self.backlog_count += verdict.shot.backlog
        for view in verdict.views:
            self._view_counts[view.name][view.outcome.verdict] += 1

    def _unexplained_error(self, verdict: LineVerdict) -> str | None:
        """One that no other alarm accounts for."""
        explained = not self.models.ready or {"source", "picking"} & self.alarms.active.keys()
        return None if explained else verdict.error

    def _can_inspect(self) -> bool:
        stopped = self.cameras.trouble or {"source", "frames"} & self.alarms.active.keys()
        return self.models.ready and not stopped

    def status(self) -> dict[str, Any]:
        """`healthy` says that it can inspect; other alarms may be active all the same."""
        alarms, scorers = self.alarms.active, self.models.scorers if self.models.ready else {}
        views = [self._view_status(view, scorers.get(view)) for view in self.models.views]
        if self.clock() - self.ticked >= _HUNG_S:
            alarms["hung"] = f"it has done nothing for over {_HUNG_S} seconds"
        return {
            "healthy": bool(scorers) and self._can_inspect() and "hung" not in alarms,
            "run": self.run,
            "alarms": alarms,
            "source": ", ".join(camera.source.name for camera in self.cameras),
            "counts": dict(self.counts),
            "dropped": self.cameras.dropped,
            "unmatched": self.cameras.unmatched,
            "lost": {output.name: output.lost for output in self.outputs},
            "models": self.models.names,
            "model": self.models.active,
            "model_id": views[0]["model_id"],
            "gamma": views[0]["gamma"],
            "provisional": any(view["provisional"] for view in views) if scorers else None,
            "views": views,
        }

    def _view_status(self, view: str, scorer: Scorer | None) -> dict[str, Any]:
        return {
            "view": view,
            "source": self.cameras.sources[view].name,
            "counts": dict(self._view_counts[view]),
            "model_id": scorer and scorer.model_id,
            "gamma": scorer and scorer.gamma,
            "provisional": scorer and scorer.threshold.provisional,
        }


def _too_late(outcomes: Outcomes) -> Outcomes:
    """With a fault among them, the part is an error anyway, and that view keeps the blame."""
    if any(isinstance(outcome, Fault) for outcome in outcomes.values()):
        return outcomes
    error = "the verdict missed its deadline"
    return {view: Fault(o.source, error, o.gamma, o.model_id) for view, o in outcomes.items()}
