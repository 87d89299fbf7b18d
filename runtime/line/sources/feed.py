"""The newest frame of a camera that runs freely, whatever its driver; reconnection and stalls."""

import threading
from collections.abc import Callable
from contextlib import closing
from time import monotonic
from typing import Protocol

import numpy as np

from ...arrays import Array
from ..shots import LineError, Shot, Source
from .frame_times import LONGEST_LEARNING_S, ByPace, ByTimestamps

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 5.0
_BEHIND_S = 0.5


class Connection(Protocol):
    """All that a driver has to give."""

    has_timestamps: bool

    def read(self) -> tuple[Array, float]:
        """The next frame, in a new array, and its timestamp in seconds. LineError if none comes."""

    def close(self) -> None: ...


class Feed(Source):
    """A thread drains the device, since drivers queue stale frames and can block for long.

    With no new frame for `stall_s`, `get` gives an error. A frame that repeats the last one bit
    for bit is not new: a frozen camera must not pass the next part with the last one's picture.
    """

    def __init__(self, name: str, connect: Callable[[], Connection], stall_s: float = 2) -> None:
        self.name, self._connect, self._stall_s = name, connect, stall_s
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._settled = threading.Event()
        self._newest: Shot | None = None
        self._fell_behind = False
        self._previous: Array | None = None
        self._count, self._trouble = 0, "stalled"
        began, connection = monotonic(), connect()
        self._heard = monotonic()
        self._thread = threading.Thread(target=self._run, args=(connection, began), daemon=True)
        self._thread.start()

    def expect_triggers(self) -> None:
        self._settled.wait(LONGEST_LEARNING_S + 1)  # until then no frame's age is known

    def _run(self, connection: Connection | None, began: float) -> None:
        pause_s = _FIRST_PAUSE_S
        while not self._closed.is_set():
            count = self._count
            try:
                with closing(connection or self._connect()) as opened:
                    self._drain(opened, began)
            except Exception as error:  # a driver's own message could hold the password
                self._trouble = str(error) if isinstance(error, LineError) else "failed"
            pause_s = _FIRST_PAUSE_S if self._count > count else min(2 * pause_s, _LONGEST_PAUSE_S)
            self._closed.wait(pause_s)
            connection, began = None, monotonic()

    def _drain(self, connection: Connection, began: float) -> None:
        """Until it stalls, freezes or stays behind. A new connection starts with empty queues."""
        times = (ByTimestamps if connection.has_timestamps else ByPace)(began)
        last_new = last_prompt = monotonic()
        while not self._closed.is_set() and monotonic() - last_new < self._stall_s:
            image, timestamp = connection.read()
            arrived = monotonic()
            not_before = times.not_before(arrived, timestamp)
            if times.settled:
                self._settled.set()
            if not times.settled or arrived - times.taken < _BEHIND_S:
                last_prompt = arrived
            elif arrived - last_prompt > self._stall_s:
                self._fell_behind = True
                return
            if self._previous is not None and np.array_equal(image, self._previous):
                self._trouble = "frozen"
            else:
                self._publish(Shot(self.name, self._count + 1, image, None, not_before, arrived))
                last_new = arrived

    def _publish(self, shot: Shot) -> None:
        with self._changed:
            self.dropped += self._newest is not None
            self._newest, self._count = shot, shot.number
            self._previous, self._heard, self._trouble = shot.image, monotonic(), "stalled"
            self._changed.notify()

    def get(self, timeout_s: float) -> Shot | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest, timeout_s)
            shot, self._newest = self._newest, None
            if self._fell_behind:  # the frames still on their way are lost, with any parts in them
                self._fell_behind = False
                return Shot(self.name, self._count, error="the stream lags behind; reconnecting")
            if monotonic() - self._heard < self._stall_s:
                return shot
            self._heard = monotonic()
            error = f"no new frame for {self._stall_s:g} s ({self._trouble}); reconnecting"
            return Shot(self.name, self._count, error=error)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(self._stall_s + 1)
