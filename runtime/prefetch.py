"""Work done ahead of its consumer and side by side, in order and within bounds.

A second thread gains little on one frame, so where there are several, each gets its own cores.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

MOST_WORKERS = 8  # each holds a frame's activations, and Python's lock leaves little for more

# Into how many shares the cores are divided, of which this thread may use one.
shares = ContextVar("shares", default=1)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def prefetch(
    work: Callable[[Item], Done], items: Iterable[Item], workers: int = 2, ahead: int = 2
) -> Iterator[Done]:
    """`map`, with `ahead` items given to threads while the caller uses the one before."""
    pool, pending = ThreadPoolExecutor(workers), deque[Future[Done]]()
    try:
        for job in _jobs(pool, work, items):
            pending.append(job)
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _jobs(
    pool: ThreadPoolExecutor, work: Callable[[Item], Done], items: Iterable[Item]
) -> Iterator[Future[Done]]:
    """If `items` raises, that takes its turn, so that the results before it are not lost."""
    try:
        for item in items:
            yield pool.submit(work, item)
    except Exception as error:
        failed = Future[Done]()
        failed.set_exception(error)
        yield failed


def side_by_side(
    work: Callable[[Item], Done], items: Iterable[Item], workers: int
) -> Iterator[Done]:
    """`map`, on `workers` threads that divide the cores. A lone item has them all."""
    if workers == 1 or shares.get() > 1:
        yield from map(work, items)
        return
    remaining, head = iter(items), list[Item]()
    try:
        head.extend(islice(remaining, 2))
    finally:
        if len(head) == 1:
            yield work(head.pop())
    if head:
        shared = partial(on_a_share, workers, work)
        yield from prefetch(shared, chain(head, remaining), workers, 2 * workers)


def on_a_share(count: int, work: Callable[[Item], Done], item: Item) -> Done:
    """With one of `count` shares of the cores."""
    before = shares.set(count)
    try:
        return work(item)
    finally:
        shares.reset(before)


class Budget:
    """So many units, which threads take in turn and give back."""

    def __init__(self, units: int) -> None:
        self.units = units
        self.reset()

    def reset(self) -> None:
        self._turn, self._free = threading.Lock(), threading.Semaphore(self.units)

    @contextmanager
    def taking(self, units: int) -> Iterator[None]:
        """Whoever asks for more than there is gets it all."""
        taken, free = 0, self._free
        try:
            with self._turn:
                while taken < min(units, self.units):
                    taken += free.acquire()
            yield
        finally:
            if taken:
                free.release(taken)
