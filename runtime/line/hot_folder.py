"""A folder that a camera drops images into."""

import os
import time
from pathlib import Path

from ..errors import FrameError
from ..images import is_image_name, read_image
from .shots import Shot, Source

_POLL_S = 0.05
_SETTLE_S = 0.25

_Stamp = tuple[int, int]  # modification time and size


class HotFolder(Source):
    """Every image once, oldest first, those already there included; again if it is rewritten.

    A file is read once it has stopped changing. If it does not decode, its writer may only have
    paused, so it is an error only after `stall_s` without a change.
    """

    def __init__(self, folder: Path, stall_s: float = 2) -> None:
        self.name, self._folder, self._stall_s = str(folder), folder, stall_s
        self._done: dict[str, _Stamp] = {}
        self._waiting: dict[str, tuple[_Stamp, float, float]] = {}  # since when; and not before
        self._count, self._scanned, self._next_scan, self._folder_time = 0, 0.0, 0.0, 0

    def get(self, timeout_s: float) -> Shot | None:
        end = time.monotonic() + timeout_s
        while True:
            try:
                self._scan()
            except OSError as error:
                self._next_scan, self._folder_time = time.monotonic() + self._stall_s, -1
                return Shot(
                    self.name, self._count, error=f"cannot list the folder: {error.strerror}"
                )
            if shot := self._take():
                return shot
            if time.monotonic() >= end:
                return None
            time.sleep(_POLL_S)

    def _scan(self) -> None:
        """At once when the folder changes; otherwise seldom enough to cost 1% of a core."""
        now = time.monotonic()
        if now < self._next_scan and self._folder_time in (-1, *self._folder_times()):
            return
        self._folder_time = self._folder.stat().st_mtime_ns
        with os.scandir(self._folder) as entries:
            stamps = {e.name: s for e in entries if is_image_name(e.name) and (s := _stamp(e))}
        self._done = {name: stamp for name, stamp in self._done.items() if name in stamps}
        self._waiting = {
            name: self._waiting.get(name, (stamp, now, self._scanned))
            for name, stamp in sorted(stamps.items(), key=lambda item: (item[1][0], item[0]))
            if self._done.get(name) != stamp
        }
        self._scanned, self._next_scan = now, now + 100 * (time.monotonic() - now)

    def _folder_times(self) -> list[int]:
        return [stamp[0]] if (stamp := _stamp(self._folder)) else []

    def _take(self) -> Shot | None:
        for name, (stamp, since, not_before) in self._waiting.items():
            path, now = self._folder / name, time.monotonic()
            if (current := _stamp(path)) != stamp:
                self._waiting[name] = (current or stamp, now, not_before)
            elif now - since >= _SETTLE_S:
                try:
                    image, error = read_image(path), None
                except FrameError as fault:
                    image, error = None, str(fault)
                if _stamp(path) == stamp and (not error or now - since >= self._stall_s):
                    del self._waiting[name]
                    self._done[name], self._count = stamp, self._count + 1
                    return Shot(str(path), self._count, image, error, not_before)
        return None


def _stamp(file: Path | os.DirEntry[str]) -> _Stamp | None:
    try:
        status = file.stat()
    except OSError:  # removed meanwhile
        return None
    return status.st_mtime_ns, status.st_size
