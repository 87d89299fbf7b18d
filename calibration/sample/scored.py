"""Labelled frames and their scores."""

import os
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from runtime import Fault, FrameError, Result, Scorer
from runtime.arrays import Array, Floats
from runtime.frames import Frame, Prepared, source_of
from runtime.inputs.copies import thumbnail
from runtime.inputs.image import of_images
from runtime.inputs.photos import OverlayError, prepare_photo
from runtime.inputs.room import in_batches, is_file, room_for
from runtime.model.calibration import Fingerprint
from runtime.verdicts import passes

from ..errors import CalibrationError
from .sketches import fingerprint

# A folder, a table, several of them, or the frames themselves.
Frames = str | os.PathLike[str] | Iterable[Frame]
_Photo = tuple[Prepared, Path | None] | str  # with its file; or the name of an overlay


@dataclass(frozen=True, eq=False)
class Scored:
    result: Result
    digest: str
    thumbnail: Array | None
    path: Path | None
    kind: str = ""  # of a photo to teach: the name of its lesson

    @property
    def source(self) -> str:
        return self.result.source

    def passes(self, gamma: float) -> bool:
        return passes(self.result.log_density, gamma)

    @property
    def fingerprint(self) -> Fingerprint:
        return fingerprint(self.digest, self.thumbnail)


def scores_of(frames: Sequence[Scored]) -> Floats:
    return np.array([frame.result.log_density for frame in frames])


def score_photos(scorer: Scorer, frames: Frames | None) -> tuple[list[Scored], list[str]]:
    """The scored frames, and the names of the overlays among them.

    Any other frame that cannot be scored stops the work, by name: a rate must count all of them.
    """
    steps, size = (partial(_photo, scorer), partial(_scored, scorer)), scorer.design.batch_size
    each = in_batches(*steps, _listed(scorer, frames), size, scorer.workers)
    done = list(tqdm(each, "scoring", unit=" frames", disable=None, leave=False))
    return [d for d in done if isinstance(d, Scored)], [d for d in done if isinstance(d, str)]


def held(scorer: Scorer, frames: Frames | None) -> list[Frame]:
    """In a form that can be read twice: an iterator may run out, or reuse its buffer."""

    def kept(frame: Frame) -> Frame:
        try:
            return frame if is_file(frame) else _prepare(scorer, frame)
        except FrameError:
            return deepcopy(frame)  # scoring it will say what is wrong

    return list(map(kept, _listed(scorer, frames)))


def entries_of(frames: Frames | None) -> Iterable[Frame]:
    """The folders, tables and frames as they were given."""
    if frames is None:
        return ()
    return [frames] if isinstance(frames, str | os.PathLike) else frames


def _listed(scorer: Scorer, frames: Frames | None) -> Iterator[Frame]:
    for entry in entries_of(frames):
        yield from scorer.frames(entry) if isinstance(entry, str | os.PathLike) else [entry]


def _prepare(scorer: Scorer, frame: Frame) -> Prepared:
    images = of_images(scorer.design.preprocessing)
    if images and not isinstance(frame, Prepared):
        with room_for(frame):
            return prepare_photo(images, frame)
    return scorer.prepare(frame)


def _photo(scorer: Scorer, frame: Frame) -> _Photo:
    try:
        return _prepare(scorer, frame), Path(source_of(frame)) if is_file(frame) else None
    except OverlayError:
        return source_of(frame)
    except FrameError as error:
        raise CalibrationError(f"{source_of(frame)}: {error}") from None


def _scored(scorer: Scorer, batch: Sequence[_Photo]) -> Iterator[Scored | str]:
    yield from (overlay for overlay in batch if isinstance(overlay, str))
    photos = [photo for photo in batch if not isinstance(photo, str)]
    outcomes = scorer.score_each([frame for frame, _ in photos])
    for (frame, path), outcome in zip(photos, outcomes, strict=True):
        if isinstance(outcome, Fault):
            raise CalibrationError(f"{outcome.source}: {outcome.error}")
        small = thumbnail(frame.values) if frame.size else None
        yield Scored(outcome, frame.digest, small, path)
