"""The Scorer: one model, ready to judge frames."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import numpy as np

from .errors import DeviceError, FrameError, GpndError, ModelError
from .frames import Frame, Prepared, source_of
from .inputs.room import in_batches, is_file, room_for
from .misreading import check_pixel_format
from .model.calibration import CALIBRATION, Calibration, Threshold
from .model.manifest import Manifest
from .prefetch import MOST_WORKERS, usable_cores
from .result import Fault, Result, Terms
from .scoring.engine import ATOL, CPU, CUDA, RTOL, Device, prepare_cuda
from .scoring.manifold import Manifold
from .scoring.score import Score
from .stopwatch import Stopwatch
from .verdicts import passes

log = logging.getLogger("gpnd")

_Ready = tuple[Prepared, dict[str, float]]  # with the time that it took


def default_model() -> Path:
    return Path(os.environ.get("GPND_MODEL") or "model")


class Scorer:
    """Safe to share between threads, and to pickle: a copy opens the same folder again.

    Loading checks every file's hash and the known answer. It uses no network and writes nothing.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        device: Device = "auto",
        *,
        threads: int | None = None,
    ) -> None:
        if device not in get_args(Device):
            raise DeviceError(f"expected the device auto, cpu or cuda, got {device!r}")
        if threads is not None and threads < 1:
            raise DeviceError(f"expected at least 1 thread, got {threads}")
        self.folder = Path(model or default_model()).absolute()
        self.device, self.threads = device, threads
        self.manifest = Manifest.read(self.folder)
        self.design = self.manifest.design
        self.reload_calibration()
        files = {name: self.manifest.read_file(self.folder, name) for name in self.manifest.files}
        try:
            wanted = device == "cuda" or (device == "auto" and prepare_cuda() is None)
            self._open(files, CUDA if wanted else CPU)
        except DeviceError as error:
            if device != "auto" or not wanted:
                raise
            log.warning("using the CPU: %s", error)
            self._open(files, CPU)

    def _open(self, files: dict[str, bytes], provider: str) -> None:
        self.provider = provider
        manifold = Manifold.open(self.design, files, provider, self.threads)
        self.formula = Score(manifold, self.manifest.density, self.manifest.parts, files)
        answer = self.formula(self.design.known_sample()).frames[0].terms
        if not np.allclose(answer, self.manifest.known_answer, rtol=RTOL, atol=ATOL):
            raise DeviceError(
                f"{provider} computes this model differently: the known answer is "
                f"{self.manifest.known_answer}, but it gave {answer}"
            )

    @property
    def calibration(self) -> Calibration:
        return self._in_force[0]

    @property
    def threshold(self) -> Threshold:
        return self.calibration.current

    @property
    def gamma(self) -> float:
        return self.threshold.gamma

    @property
    def model_id(self) -> str:
        return self.manifest.id

    @property
    def workers(self) -> int:
        """How many frames it scores side by side."""
        return min(self.threads or usable_cores(), MOST_WORKERS)

    def reload_calibration(self) -> Threshold:
        """Take up calibration.json as it is now. If that raises, γ and the lessons stay."""
        self._take_up(Calibration.read(self.folder, self.model_id))
        return self.threshold

    def under(self, calibration: Calibration) -> "Scorer":
        """The same graphs under a calibration that need not be stored. This one keeps its own."""
        other = object.__new__(Scorer)  # `copy` would go through `__reduce__`, and load them again
        vars(other).update(vars(self))
        other._take_up(calibration)
        return other

    def _take_up(self, calibration: Calibration) -> None:
        """In one assignment, so that no thread judges by one's γ and another's lessons."""
        taught = calibration.taught
        if not taught.fits(self.design, self.manifest.density.k + self.design.latent_size):
            raise ModelError(f"{self.folder / CALIBRATION} is damaged: a lesson has a wrong shape")
        self._in_force = calibration, taught.open()

    def frames(self, path: str | os.PathLike[str]) -> Iterator[Frame]:
        """The images in a file or a folder, or the rows of a table."""
        return self.design.preprocessing.frames(Path(path))

    def prepare(self, frame: Frame, *, rgb: bool = False) -> Prepared:
        """The frame as the networks take it. It can be scored in the frame's place."""
        preprocessing = self.design.preprocessing
        if not isinstance(frame, Prepared):
            with room_for(frame):
                return preprocessing.prepare(frame, rgb=rgb)
        if frame.values.shape != preprocessing.shape or frame.is_from_other_than(preprocessing):
            raise FrameError("the frame was prepared for another model, or another region")
        return frame

    def score(self, frame: Frame, *, rgb: bool = False) -> Result:
        """Judge a path, an encoded image, a grey or BGR array (RGB with `rgb`), or a row."""
        return _raising(self._judge([self._ready(frame, rgb)])[0])

    def score_batch(self, frames: Iterable[Frame], *, rgb: bool = False) -> list[Result]:
        """As `score` for each frame; the first fault raises."""
        return list(map(_raising, self._each(_several(frames), rgb, self.workers)))

    def score_each(self, frames: Iterable[Frame], *, rgb: bool = False) -> Iterator[Result | Fault]:
        """One outcome for each frame, in order, in bounded memory, and going on after faults.

        An iterator's arrays may be a camera's, so no outcome of theirs waits for a later batch.
        """
        listed = isinstance(frames, Sized)
        for ahead, run in groupby(_several(frames), lambda frame: listed or is_file(frame)):
            yield from self._each(run, rgb, self.workers if ahead else 1)

    def _each(self, frames: Iterable[Frame], rgb: bool, workers: int) -> Iterator[Result | Fault]:
        ready = partial(self._ready, rgb=rgb)
        return in_batches(ready, self._judge, frames, self.design.batch_size, workers)

    def fault(self, source: str, cause: GpndError | str) -> Fault:
        return Fault(source, str(cause), self.gamma, self.model_id)

    def _ready(self, frame: Frame, rgb: bool) -> _Ready | Fault:
        watch = Stopwatch()
        try:
            prepared = self.prepare(frame, rgb=rgb)
        except FrameError as error:
            return self.fault(source_of(frame), error)
        except MemoryError:
            return self.fault(source_of(frame), "there is not enough memory for this frame")
        watch.lap("prepare")
        return prepared, watch.stages_ms

    def _judge(self, batch: Sequence[_Ready | Fault]) -> list[Result | Fault]:
        ready = [entry for entry in batch if not isinstance(entry, Fault)]
        outcomes = self._outcomes(ready)
        return [entry if isinstance(entry, Fault) else next(outcomes) for entry in batch]

    def _outcomes(self, ready: Sequence[_Ready]) -> Iterator[Result | Fault]:
        watch, (calibration, lessons) = Stopwatch(), self._in_force
        threshold, heat_scale = calibration.current, self.manifest.heat_scale
        scores = self.formula(np.array([frame.values for frame, _ in ready]), watch, lessons)
        good = threshold.reference.log_density or (threshold.gamma,)  # sorted
        usual = good[len(good) // 2]
        suspects = [score.suspect(usual, threshold.pass_mark) for score in scores.frames]
        with np.errstate(all="ignore"):  # frames whose score is not finite become faults
            heat = scores.heat(suspects, threshold.gamma, threshold.pass_mark, heat_scale)
            deviation = self.manifest.density.residual_deviation
            located = self.design.located(heat, scores.residual, deviation)
        watch.lap("density")
        shares_ms = {stage: ms / len(ready) for stage, ms in watch.stages_ms.items()}
        for index, (frame, stages_ms) in enumerate(ready):
            score, suspect = scores.frames[index], suspects[index]
            terms, everywhere = Terms(*score.terms), score.findings[suspect].everywhere
            try:
                self._check(frame, log_density := sum(terms), threshold.gamma)
            except FrameError as error:
                yield self.fault(frame.source, error)
                continue
            yield Result(
                source=frame.source,
                log_density=log_density,
                gamma=threshold.gamma,
                review_gamma=threshold.review_gamma,
                provisional=threshold.provisional,
                p_value=threshold.reference.p_value(log_density),
                terms=terms,
                parts=score.parts,
                suspect=suspect,
                likeness=score.resembles(threshold.pass_mark),
                model_id=self.model_id,
                stages_ms=stages_ms | shares_ms,
                brightness=frame.brightness,
                sharpness=frame.sharpness,
                **self.design.explanation(frame, located[index], heat_scale, everywhere),
            )

    def _check(self, frame: Prepared, log_density: float, gamma: float) -> None:
        """Raise if the frame's score is not to be trusted."""
        if not math.isfinite(log_density):
            raise FrameError("the score is not finite")
        check_pixel_format(self, frame, log_density)
        passing = passes(log_density, gamma)
        self.design.gates.check(frame.brightness, frame.sharpness, passes=passing)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Scorer, threads=self.threads), (self.folder, self.device)


def _several(frames: Iterable[Frame]) -> Iterable[Frame]:
    if isinstance(frames, str | bytes | os.PathLike):
        raise FrameError("expected several frames; Scorer.frames(path) lists a folder's")
    return frames


def _raising(outcome: Result | Fault) -> Result:
    if isinstance(outcome, Fault):
        raise FrameError(f"{outcome.source}: {outcome.error}")
    return outcome
