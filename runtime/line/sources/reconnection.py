"""A camera that is read on a thread of its own, and connected again whenever that fails."""

import threading
from collections.abc import Callable
from contextlib import closing
from time import monotonic
from typing import Generic, Protocol, TypeVar

from ..shots import LineError, Shot, Source
from .camera import Picture

INCOMPLETE = "the picture arrived incomplete: check the cable and the link's bandwidth"

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 5.0


class Connection(Protocol):
    """All that a driver has to give."""

    def read(self) -> Picture:
        """The next picture. LineError if none comes."""

    def close(self) -> None: ...


Driver = TypeVar("Driver", bound=Connection)


class Reconnecting(Source, Generic[Driver]):
    """The first connection must succeed. It starts at once, so set a subclass's state up first."""

    reuses_buffer = False
    _trouble: str | None = None  # why the last connection ended

    def __init__(self, name: str, connect: Callable[[], Driver], stall_s: float) -> None:
        self.name, self._connect, self._stall_s = name, connect, stall_s
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._count = 0
        began, connection = monotonic(), connect()
        self._heard = monotonic()  # when the last picture came, or the last error for lack of one
        self._thread = threading.Thread(target=self._run, args=(connection, began), daemon=True)
        self._thread.start()

    def _run(self, connection: Driver | None, began: float) -> None:
        pause_s = _FIRST_PAUSE_S
        while connection or not self._closed.is_set():
            count = self._count
            try:
                with closing(connection or self._connect()) as opened:
                    self._drain(opened, began)
            except Exception as error:  # a driver's own message could hold the password
                self._trouble = str(error) if isinstance(error, LineError) else "failed"
            pause_s = _FIRST_PAUSE_S if self._count > count else min(2 * pause_s, _LONGEST_PAUSE_S)
            self._closed.wait(pause_s)
            connection, began = None, monotonic()

    def _drain(self, connection: Driver, began: float) -> None:
        """Take its pictures until the source is closed, or a new connection is needed."""
        raise NotImplementedError

    def _shot(self, picture: Picture, not_before: float, arrived: float) -> Shot:
        """The next in number."""
        self._count += 1
        return Shot(
            self.name,
            self._count,
            picture.image,
            INCOMPLETE if picture.image is None else None,
            not_before,
            arrived,
            frame_id=picture.frame_id,
            camera_time_s=picture.timestamp_s,
        )

    def close(self) -> None:
        self._closed.set()
        self._thread.join(self._stall_s + 1)
