"""Frames at work within bounds. Large files take turns at being decoded."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from PIL import Image

from ..frames import Frame
from ..prefetch import Budget, chunks, on_a_share, prefetch, shares, side_by_side

Ready = TypeVar("Ready")
Done = TypeVar("Done")

_megapixels = Budget(20)

if sys.platform != "win32":  # the threads that held some of it are not in a fork
    os.register_at_fork(after_in_child=_megapixels.reset)


def is_file(frame: object) -> bool:
    return isinstance(frame, str | os.PathLike)


def in_batches(
    prepare: Callable[[Frame], Ready],
    judge: Callable[[list[Ready]], Iterable[Done]],
    frames: Iterable[Frame],
    size: int,
    workers: int,
) -> Iterator[Done]:
    """Side by side, and in order. A large file is only read ahead, which takes less memory.

    The workers read the files. Other frames are prepared at once: a buffer may be reused.
    """

    def taken(frame: Frame) -> Callable[[], Ready]:
        if is_file(frame):
            return partial(prepare, frame)
        ready = prepare(frame)
        return lambda: ready

    def work(batch: list[Callable[[], Ready]]) -> list[Done]:
        return list(judge([ready() for ready in batch]))

    for large, run in groupby(frames, lambda frame: workers > 1 and _is_large_file(frame)):
        batches: Iterable[Iterable[Done]]
        if large:
            ahead = prefetch(partial(on_a_share, workers, prepare), run, workers=1, ahead=1)
            batches = map(judge, chunks(ahead, size))
        else:
            batches = side_by_side(work, chunks(map(taken, run), size), workers)
        for done in batches:
            yield from done


def _is_large_file(frame: Frame) -> bool:
    """Two of them could not be decoded at once."""
    megapixels = _megapixels_in(frame) if isinstance(frame, str | os.PathLike) else None
    return 2 * (megapixels or 0) > _megapixels.units


def room_for(frame: Frame, *, in_company: bool = False) -> AbstractContextManager[None]:
    """To be held for as long as a file's pixels are. A thread with a share is always in company."""
    if not (in_company or shares.get() > 1) or not isinstance(frame, str | os.PathLike | bytes):
        return nullcontext()
    return _megapixels.taking(_megapixels_in(frame) or _megapixels.units)


def _megapixels_in(file: str | os.PathLike[str] | bytes) -> int | None:
    try:
        if not isinstance(file, bytes) and not Path(file).is_file():
            return None  # a pipe can be read only once
        with Image.open(io.BytesIO(file) if isinstance(file, bytes) else Path(file)) as header:
            return header.width * header.height // 10**6 + 1
    except Exception:  # decoding it will say what is wrong
        return None
