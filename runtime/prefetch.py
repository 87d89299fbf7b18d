"""Work done ahead of its consumer, in order and within bounds."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby, islice
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def prefetch(work: Callable[[Item], Done], items: Iterable[Item], ahead: int = 2) -> Iterator[Done]:
    """`map`, with `ahead` items in progress on threads while the caller uses the one before."""
    with ThreadPoolExecutor(ahead) as pool:
        pending: deque[Future[Done]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def prefetch_files(work: Callable[[Item], Done], frames: Iterable[Item]) -> Iterator[Done]:
    """Paths are worked on ahead, one at a time: decoding takes twice an image's size in memory.

    Arrays are taken at once, since the caller may reuse their buffer.
    """
    for files, run in groupby(frames, lambda frame: isinstance(frame, str | os.PathLike)):
        yield from (partial(prefetch, ahead=1) if files else map)(work, run)
