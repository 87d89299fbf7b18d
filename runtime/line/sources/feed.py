"""The newest frame of a camera that runs freely, whatever its driver, and its stalls."""

import threading
from collections.abc import Callable
from time import monotonic

import numpy as np

from ...arrays import Array
from ..shots import Shot
from .camera import Picture
from .frame_times import LONGEST_LEARNING_S, ByPace, ByTimestamps, FrameTimes
from .reconnection import INCOMPLETE, Connection, Reconnecting

_BEHIND_S = 0.5


class Feed(Reconnecting[Connection]):
    """A thread drains the device, since drivers queue stale frames and can block for long.

    With no new frame for `stall_s`, `get` gives an error. A frame that repeats the last one bit
    for bit is not new: a frozen camera must not pass the next part with the last one's picture.
    """

    def __init__(self, name: str, connect: Callable[[], Connection], stall_s: float = 2) -> None:
        self._settled = threading.Event()
        self._newest: Shot | None = None
        self._fault: str | None = None  # no newer frame takes its place
        self._previous: Array | None = None
        super().__init__(name, connect, stall_s)

    def expect_triggers(self) -> None:
        self._settled.wait(LONGEST_LEARNING_S + 1)  # until then no frame's age is known

    def _drain(self, connection: Connection, began: float) -> None:
        """Until it stalls, freezes or stays behind. A new connection starts with empty queues."""
        times: FrameTimes | None = None
        last_new = last_prompt = monotonic()
        while not self._closed.is_set() and monotonic() - last_new < self._stall_s:
            picture, arrived = connection.read(), monotonic()
            if picture.image is None:
                self._fail(INCOMPLETE)
                continue
            times = times or (ByPace if picture.timestamp_s is None else ByTimestamps)(began)
            not_before = times.not_before(arrived, picture.timestamp_s or 0)
            if times.settled:
                self._settled.set()
            if not times.settled or arrived - times.taken < _BEHIND_S:
                last_prompt = arrived
            elif arrived - last_prompt > self._stall_s:
                # The frames still on their way are lost, with any parts in them.
                self._fail("the stream lags behind; reconnecting")
                return
            if self._previous is not None and np.array_equal(picture.image, self._previous):
                self._trouble = "frozen"
            else:
                self._publish(picture, not_before, arrived)
                last_new = arrived

    def _fail(self, fault: str) -> None:
        with self._changed:
            self._fault = fault
            self._changed.notify()

    def _publish(self, picture: Picture, not_before: float, arrived: float) -> None:
        with self._changed:
            self.dropped += picture.lost + (self._newest is not None)
            self._count += picture.lost
            self._newest = self._shot(picture, not_before, arrived)
            self._previous, self._heard, self._trouble = picture.image, monotonic(), None
            self._changed.notify()

    def get(self, timeout_s: float) -> Shot | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._fault, timeout_s)
            shot, fault, self._newest, self._fault = self._newest, self._fault, None, None
            if fault:
                self.dropped += shot is not None
                return Shot(self.name, self._count, error=fault)
            if monotonic() - self._heard < self._stall_s:
                return shot
            self._heard, cause = monotonic(), self._trouble or "stalled"
            error = f"no new frame for {self._stall_s:g} s ({cause}); reconnecting"
            return Shot(self.name, self._count, error=error)
