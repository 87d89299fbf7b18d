"""Cameras that take one picture for each trigger: a command from us, or a pulse on their input."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from math import inf
from time import monotonic
from typing import Protocol

import numpy as np

from ...arrays import Array
from ..shots import Shot
from .camera import Picture
from .reconnection import Connection, Reconnecting

_LOOK_S = 0.005  # a pulse's picture is dated to within this
_CHECK_S = 0.5
_MOST_IMAGES, _MOST_SHOTS = 16, 1000  # that may wait for the station


class Triggerable(Connection, Protocol):
    def poll(self, timeout_s: float) -> Picture | None: ...

    def fire(self) -> None: ...

    def check(self) -> None:
        """LineError unless the camera answers, and still waits for triggers."""


class _Triggered(Reconnecting[Triggerable]):
    """Every picture in its turn, and an error for each that is lost. Silence is no stall."""

    def __init__(self, name: str, connect: Callable[[], Triggerable], stall_s: float = 2) -> None:
        self._waiting = deque[Shot](maxlen=_MOST_SHOTS)
        self._previous: Array | None = None
        super().__init__(name, connect, stall_s)

    def _drain(self, connection: Triggerable, began: float) -> None:
        self._trouble, self._heard = None, -inf
        while not self._closed.is_set():
            self._take(connection, monotonic() + _CHECK_S)
            connection.check()

    def _take(self, connection: Triggerable, until: float) -> None:
        raise NotImplementedError

    def _publish(self, picture: Picture, not_before: float, error: str | None = None) -> None:
        with self._changed:
            shot = self._shot(picture, not_before, monotonic())
            if error := error or shot.error or self._unusable(shot.image):
                shot = replace(shot, image=None, error=error)
            self._waiting.append(shot)
            self._changed.notify()

    def _unusable(self, image: Array | None) -> str | None:
        previous, self._previous = self._previous, image
        if image is not None and previous is not None and np.array_equal(image, previous):
            return "the picture repeats the last one bit for bit: the camera may be frozen"
        if sum(shot.image is not None for shot in self._waiting) >= _MOST_IMAGES:
            return "the pictures come faster than they can be judged"
        return None

    def get(self, timeout_s: float) -> Shot | None:
        with self._changed:
            if self._changed.wait_for(lambda: self._waiting, timeout_s):
                return self._waiting.popleft()
            if (outage := self.outage(None)) and monotonic() - self._heard >= self._stall_s:
                self._heard = monotonic()
                return Shot(self.name, self._count, error=outage)
            return None

    def outage(self, latest: Shot | None) -> str | None:
        """One bad picture is none: the line would wait for a good one, and send no trigger."""
        trouble, has_picture = self._trouble, latest and not latest.error
        return f"{trouble}; reconnecting" if trouble and not has_picture else None

    @property
    def arriving(self) -> int:
        return len(self._waiting)


class SoftwareTriggered(_Triggered):
    """One command at a time, so a picture was taken after the latest.

    If it does not come, the camera is connected anew, and it cannot turn up for a later command.
    """

    def __init__(self, name: str, connect: Callable[[], Triggerable], stall_s: float = 2) -> None:
        self._asked = threading.Event()
        super().__init__(name, connect, stall_s)

    def on_trigger(self) -> None:
        self._asked.set()

    def _take(self, connection: Triggerable, until: float) -> None:
        if not self._asked.wait(until - monotonic()):
            return
        self._asked.clear()
        while connection.poll(0):  # nothing asked for these
            self.dropped += 1
        sent = monotonic()
        connection.fire()
        self._publish(connection.read(), sent)


class HardwareTriggered(_Triggered):
    """As with a hot folder, only their order ties the pictures to the station's triggers."""

    paired_by = "order"

    def _drain(self, connection: Triggerable, began: float) -> None:
        self._seen_empty = self._last_came = began
        super()._drain(connection, began)

    def _take(self, connection: Triggerable, until: float) -> None:
        while (looked := monotonic()) < until:
            if not (picture := connection.poll(_LOOK_S)):
                self._seen_empty = looked
                continue
            for _ in range(min(picture.lost, _MOST_SHOTS)):
                self._publish(Picture(None), self._last_came, "the picture was lost on its way")
            self._publish(picture, self._seen_empty)
            self._last_came = self._seen_empty
