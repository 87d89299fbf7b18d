"""Labelled frames and their scores."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from runtime import Fault, FrameError, Result, Scorer
from runtime.arrays import Array, Floats
from runtime.fingerprints import thumbnail
from runtime.frames import Frame, Prepared, source_of
from runtime.prefetch import chunks, prefetch_files

from .errors import CalibrationError

Frames = str | os.PathLike[str] | Iterable[Frame]  # a folder, a table, or the frames themselves


@dataclass(frozen=True)
class Scored:
    result: Result
    digest: str
    thumbnail: Array | None
    path: Path | None
    kind: str  # the folder that the file is in, such as the kind of defect

    @property
    def source(self) -> str:
        return self.result.source


def scores_of(frames: Sequence[Scored]) -> Floats:
    return np.array([frame.result.log_density for frame in frames])


def score_labelled(
    scorer: Scorer, good: Frames | None, defective: Frames | None
) -> tuple[list[Scored], list[Scored]]:
    """An MVTec-style test folder, given as the defective one, holds the good folder too."""
    sound, bad = _score_all(scorer, good), _score_all(scorer, defective)
    good_files = {frame.path.resolve() for frame in sound if frame.path}
    return sound, [f for f in bad if not (f.path and f.path.resolve() in good_files)]


def _score_all(scorer: Scorer, frames: Frames | None) -> list[Scored]:
    """Any frame that cannot be scored stops the work, by name: a rate must count all of them."""
    if frames is None:
        return []
    listed = scorer.frames(frames) if isinstance(frames, str | os.PathLike) else frames
    return list(tqdm(_scored(scorer, listed), "scoring", unit=" frames", disable=None, leave=False))


def _scored(scorer: Scorer, frames: Iterable[Frame]) -> Iterator[Scored]:
    def prepare(frame: Frame) -> tuple[Prepared, Path | None]:
        try:
            is_file = isinstance(frame, str | os.PathLike)
            return scorer.prepare(frame), Path(source_of(frame)) if is_file else None
        except FrameError as error:
            raise CalibrationError(f"{source_of(frame)}: {error}") from None

    for batch in chunks(prefetch_files(prepare, frames), scorer.design.batch_size):
        outcomes = scorer.score_each(frame for frame, _ in batch)
        for (frame, path), outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Fault):
                raise CalibrationError(f"{outcome.source}: {outcome.error}")
            small = thumbnail(frame.values) if frame.size else None
            yield Scored(outcome, frame.digest, small, path, path.parent.name if path else "")
