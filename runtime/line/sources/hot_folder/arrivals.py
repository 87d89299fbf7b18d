"""Which files in a hot folder are new pictures, and which only look new.

A file's own time never shows that it is new, since the writer's clock may be off. Only this does:
one look did not show it, and the next did.
"""

import os
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...shots import Clock
from .listing import COARSEST_TIME_S, Change, Listing, Stamp, stamp_of

REMEMBERED = 100_000
_LONG_PAST_S = 10
_MAY_BE_OPEN = 8  # of the backlog, only the latest files can still be being written


class Memory:
    """A set that forgets its oldest members."""

    def __init__(self) -> None:
        self._hashes = OrderedDict[int, None]()

    def __contains__(self, item: Hashable) -> bool:
        return hash(item) in self._hashes

    def add(self, item: Hashable) -> None:
        self._hashes[hash(item)] = None
        if len(self._hashes) > REMEMBERED:
            self._hashes.popitem(last=False)


class WriterClock:
    """Tells an old file that is moved in from a new one whose writer has a slow clock."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._lag_s = clock, 0.0
        self._suspected_lag_s, self._suspected_since = 0.0, 0.0

    def is_long_past(self, change: Change) -> bool:
        """A slow clock is believed once two files, some time apart, lag by the same amount."""
        now = self._clock()
        lag_s = time.time() - (now - change.not_before) - change.stamp.modified_ns / 1e9
        if lag_s > self._lag_s + _LONG_PAST_S:
            if abs(lag_s - self._suspected_lag_s) > COARSEST_TIME_S:
                self._suspected_lag_s, self._suspected_since = lag_s, now
            if now - self._suspected_since < COARSEST_TIME_S:
                return True
        self._lag_s, self._suspected_lag_s = max(lag_s, 0), 0
        return False


@dataclass
class Arrival:
    path: str
    stamp: Stamp
    not_before: float
    changed: float  # when it was first seen with this stamp
    is_old: bool


class Arrivals:
    """Files that have not been taken yet: the `new` ones, and the `old` ones of the backlog."""

    def __init__(self, folder: Path, clock: Clock) -> None:
        self.new: dict[str, Arrival] = {}
        self.old: OrderedDict[str, Arrival] = OrderedDict()
        self._folder, self._clock = folder, clock
        self._listing: Listing | None = None
        self._taken, self._seen_old = Memory(), Memory()
        self._identity: tuple[int, int] | None = None  # the folder's device and inode
        self._mount_point: Path | None = None
        self._writer = WriterClock(clock)

    def look(self) -> int:
        """Gives the number of old files never seen before. After an OSError, all found are old."""
        now, earlier = self._clock(), self._listing
        self._listing = None  # until this look has succeeded
        listing = earlier if self._is_same_folder() and earlier else Listing(self._folder, now)
        if starts_afresh := listing is not earlier:
            self.new.clear()
        changes, self._listing = listing.look(now), listing
        unseen_old = 0
        for change in self._unknown(changes):
            was_seen = change.stamp in self._seen_old
            is_old = starts_afresh or was_seen or self._writer.is_long_past(change)
            self._add(Arrival(*change, changed=now, is_old=is_old))
            unseen_old += is_old and not was_seen
        return unseen_old

    def take(self, arrival: Arrival) -> None:
        self.forget(arrival)
        self._taken.add(arrival.stamp)

    def forget(self, arrival: Arrival) -> None:
        (self.old if arrival.is_old else self.new).pop(arrival.path, None)

    def skip_backlog(self) -> None:
        """All but the files that may still grow, and would then look new."""
        while len(self.old) > _MAY_BE_OPEN:
            self.old.popitem(last=False)

    def _is_same_folder(self) -> bool:
        """A share that drops out may leave its empty mount point behind, with no error."""
        if self._mount_point and not os.path.ismount(self._mount_point):
            raise OSError(0, "it is no longer mounted")
        status, before = self._folder.stat(), self._identity
        self._identity = status.st_dev, status.st_ino
        if self._identity != before:
            real = self._folder.resolve()
            self._mount_point = next(filter(os.path.ismount, [real, *real.parents]), None)
        return self._identity == before

    def _unknown(self, changes: list[Change]) -> Iterator[Change]:
        """An upload that goes on, or is renamed, keeps the time at which it began."""
        may_be_open = [*self.new.values(), *islice(reversed(self.old.values()), _MAY_BE_OPEN)]
        by_inode = {arrival.stamp.inode: arrival for arrival in may_be_open}
        for change in changes:
            if change.stamp in self._taken or change.path in self.new or change.path in self.old:
                continue
            if (renamed := by_inode.get(change.stamp.inode)) and not stamp_of(renamed.path):
                self.forget(renamed)
                renamed.path = change.path
                self._add(renamed)
            else:
                yield change

    def _add(self, arrival: Arrival) -> None:
        (self.old if arrival.is_old else self.new)[arrival.path] = arrival
        if arrival.is_old:
            self._seen_old.add(arrival.stamp)
