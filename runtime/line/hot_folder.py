"""A folder that a camera drops images into."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import FrameError
from ..images import decode_image, is_image_name, read_content
from .shots import Shot, Source

_POLL_S = 0.05
_SETTLE_S = 0.25
_UNWRITTEN = bytes(256)  # Windows sets a file's size first, and then fills it

_Stamp = tuple[int, int]  # modification time and size


@dataclass
class _Arrival:
    stamp: _Stamp
    since: float  # when it was first seen with this stamp
    not_before: float


class HotFolder(Source):
    """Every image below the folder once, oldest first; again if it is rewritten.

    A file is read once it has stopped changing. If it looks unfinished, its writer may only have
    paused, so it is taken as it is only after `stall_s` without a change. Files that were there
    at the start are the backlog.
    """

    def __init__(self, folder: Path, stall_s: float = 2) -> None:
        self.name, self._stall_s = str(folder), stall_s
        self._folders: dict[str, _Stamp | None] = {}
        self._done: dict[str, _Stamp] = {}
        self._waiting: dict[str, _Arrival] = {}
        self._count, self._scanned, self._next_scan = 0, 0.0, 0.0
        self._scan()

    def get(self, timeout_s: float) -> Shot | None:
        end = time.monotonic() + timeout_s
        while True:
            try:
                self._scan()
            except OSError as error:
                self._folders, self._next_scan = {}, time.monotonic() + self._stall_s
                return Shot(self.name, self._count, error=f"cannot list it: {error.strerror}")
            if shot := self._take():
                return shot
            if time.monotonic() >= end:
                return None
            time.sleep(_POLL_S)

    def _scan(self) -> None:
        """At once when a folder changes; otherwise seldom enough to cost 1% of a core."""
        now = time.monotonic()
        if now < self._next_scan and all(_stamp(f) == s for f, s in self._folders.items()):
            return
        self._folders = {}
        stamps = dict(sorted(self._list(self.name), key=lambda item: (item[1][0], item[0])))
        self._done = {path: stamp for path, stamp in self._done.items() if path in stamps}
        self._waiting = {
            path: self._waiting.get(path) or _Arrival(stamp, now, self._written(stamp, now))
            for path, stamp in stamps.items()
            if self._done.get(path) != stamp
        }
        self._scanned, self._next_scan = now, now + 100 * (time.monotonic() - now)

    def _list(self, folder: str) -> Iterator[tuple[str, _Stamp]]:
        self._folders[folder] = _stamp(folder)
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    yield from () if entry.name.startswith(".") else self._list(entry.path)
                elif is_image_name(entry.name) and (stamp := _stamp(entry.path)):
                    yield entry.path, stamp

    def _written(self, stamp: _Stamp, now: float) -> float:
        """By the file's time, but within what we saw: the writer's clock may be off."""
        age_s = time.time() - stamp[0] / 1e9
        return self._scanned and min(max(time.monotonic() - age_s, self._scanned), now)

    def _take(self) -> Shot | None:
        for path, arrival in self._waiting.items():
            quiet_s = time.monotonic() - arrival.since
            if (stamp := _stamp(path)) != arrival.stamp:
                arrival.stamp, arrival.since = stamp or arrival.stamp, time.monotonic()
            elif quiet_s >= _SETTLE_S:
                try:
                    content = read_content(path)
                    image, error, whole = (
                        decode_image(content),
                        None,
                        not content.endswith(_UNWRITTEN),
                    )
                except FrameError as fault:
                    image, error, whole = None, str(fault), False
                if _stamp(path) == stamp and (whole or quiet_s >= self._stall_s):
                    self._done[path], self._count = self._waiting.pop(path).stamp, self._count + 1
                    return Shot(path, self._count, image, error, arrival.not_before)
        return None


def _stamp(path: str) -> _Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of many thousand files is slow)
    except OSError:  # removed meanwhile
        return None
    return status.st_mtime_ns, status.st_size
