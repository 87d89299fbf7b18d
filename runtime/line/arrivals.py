"""Which files in a hot folder are new pictures, and which only look new.

A file's own time never shows that it is new, since the writer's clock may be off. Only this does:
one look did not show it, and the next did.
"""

import os
import time
from collections import OrderedDict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

from .listing import Change, Listing, Stamp, stamp_of
from .shots import Clock

Item = TypeVar("Item")

_REMEMBERED = 100_000
_CLOCK_STEP_S = 10
_MAY_BE_OPEN = 8  # of the backlog, only the latest files can still be being written


class Memory(Generic[Item]):
    """A set that forgets its oldest members."""

    def __init__(self) -> None:
        self._items = OrderedDict[Item, None]()

    def __contains__(self, item: Item) -> bool:
        return item in self._items

    def add(self, item: Item) -> None:
        self._items[item] = None
        if len(self._items) > _REMEMBERED:
            self._items.popitem(last=False)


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
        self._taken = Memory[Stamp]()
        self._seen_old = Memory[Stamp]()
        self._inode: int | None = None
        self._was_mounted = False
        self._writer_lag_s = 0.0  # by how much the writer's clock is behind ours

    def look(self) -> None:
        """After an OSError, as at the start, whatever is found next is old."""
        now, listing, self._listing = self._clock(), self._listing, None
        if not self._is_same_folder() or listing is None:
            listing, all_are_old = Listing(self._folder, now), True
            self.new.clear()
        else:
            all_are_old = False
        changes, self._listing = listing.look(now), listing
        usual_lag_s = self._writer_lag_s
        for change in changes:
            if change.stamp not in self._taken and not self._continues(change):
                is_old = all_are_old or self._is_old(change, usual_lag_s)
                self._add(Arrival(*change, changed=now, is_old=is_old))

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
        is_mounted, inode = os.path.ismount(self._folder), self._folder.stat().st_ino
        if self._was_mounted and not is_mounted:
            raise OSError(0, "it is no longer mounted")
        before = self._was_mounted, self._inode
        self._was_mounted, self._inode = is_mounted, inode
        return before == (is_mounted, inode)

    def _continues(self, change: Change) -> bool:
        """An upload that goes on, or is renamed, keeps the time at which it began."""
        if change.path in self.new or change.path in self.old:
            return True
        for arrival in [*self.new.values(), *islice(reversed(self.old.values()), _MAY_BE_OPEN)]:
            if arrival.stamp.inode == change.stamp.inode and not stamp_of(arrival.path):
                self.forget(arrival)
                arrival.path = change.path
                self._add(arrival)
                return True
        return False

    def _is_old(self, change: Change, usual_lag_s: float) -> bool:
        """Whether it was seen before, or is dated well before the writer's present."""
        if change.stamp in self._seen_old:
            return True
        last_missing = time.time() - (self._clock() - change.not_before)
        self._writer_lag_s = last_missing - change.stamp.modified_ns / 1e9
        return self._writer_lag_s > usual_lag_s + _CLOCK_STEP_S

    def _add(self, arrival: Arrival) -> None:
        (self.old if arrival.is_old else self.new)[arrival.path] = arrival
        if arrival.is_old:
            self._seen_old.add(arrival.stamp)
