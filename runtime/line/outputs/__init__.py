"""Outputs run on threads of their own, so that a slow or dead one never stalls scoring."""

import os
import queue
import sys
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ..health.alarms import Alarms
from ..verdicts import LineVerdict

Item = TypeVar("Item")

_NICER = 10  # a tenth of a core that the loop wants too, and all of one that is free


class Output(Generic[Item]):
    """Queues what `select` makes of a verdict, unless that is None, and has `write` deliver it.

    What overflows the queue or fails to be written is counted in `lost` and raises an alarm.
    Items that are minor get only half of the queue, so that they never crowd out the others.
    One that `gives_way` has much to compute, and leaves the cores to the scoring first.
    """

    patience_s = 3  # with one item, when it is closed

    def __init__(
        self,
        name: str,
        write: Callable[[Item], None],
        select: Callable[[LineVerdict], Item | None],
        capacity: int,
        is_minor: Callable[[Item], bool] = lambda _: False,
        *,
        gives_way: bool = False,
    ) -> None:
        self.name, self._write, self._select = name, write, select
        self._is_minor = is_minor
        self._queue = queue.Queue[Item](capacity)
        self._overflowed = self._failed = self._handled = self._queued = 0
        self._progress = threading.Condition()
        self.trouble: str | None = None  # until a write succeeds
        self.concern: str | None = None  # an alarm that is up to `write` to raise and to clear
        threading.Thread(target=self._run, args=[gives_way], daemon=True).start()

    @property
    def lost(self) -> int:
        return self._overflowed + self._failed

    @property
    def backlog(self) -> int:
        return self._queued - self._handled

    def send(self, verdict: LineVerdict) -> None:
        if (item := self._select(verdict)) is None:
            return
        if self._queue.qsize() < self._queue.maxsize / (2 if self._is_minor(item) else 1):
            self._enqueue(item)
        else:
            self._overflowed += 1
            self.trouble = "it is too slow, and verdicts are being dropped"

    def _enqueue(self, item: Item) -> None:
        self._queued += 1
        self._queue.put(item)

    def report(self, alarms: Alarms) -> None:
        alarms.set(self.name, self.concern or self.trouble)

    def _run(self, gives_way: bool) -> None:
        if gives_way and sys.platform == "linux":  # where each thread has its own priority
            os.nice(_NICER)
        while True:
            self._handle(self._queue.get())  # a name here would keep its frames until the next

    def _handle(self, item: Item) -> None:
        try:
            self._write(item)
            if self._queue.empty():
                self.trouble = None
        except Exception as error:  # whatever it is, the thread must live to try the next
            self._failed += 1
            self.trouble = str(error) or type(error).__name__
        with self._progress:
            self._handled += 1
            self._progress.notify_all()

    def catch_up(self) -> None:
        """Wait for the items that are queued by now."""
        queued = self._queued
        with self._progress:
            self._progress.wait_for(lambda: self._handled >= queued)

    def drain(self, stopping: threading.Event, down_to: int) -> None:
        """Wait until the backlog is `down_to` items or fewer."""
        with self._progress:
            while self.backlog > down_to and not stopping.is_set():
                self._progress.wait(0.1)

    def close(self) -> None:
        """Wait for as long as the queue moves. What is left counts as lost."""
        with self._progress:
            while self.backlog and self._progress.wait(self.patience_s):
                pass
            self._overflowed += self.backlog


def record_output(name: str, write: Callable[[dict[str, Any]], None]) -> Output[dict[str, Any]]:
    """For plain records, which are small enough to queue by the thousand."""
    return Output(name, write, LineVerdict.as_dict, 10_000)
