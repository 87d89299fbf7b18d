"""Which image files below a folder are new or changed, at a cost that old files hardly raise."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ....inputs.decoding import is_image_name

COARSEST_TIME_S = 2.5  # FAT rounds times to 2 s, so an unchanged time proves nothing at first
_RECHECKED = 300  # known files in each look; only so is a file noticed that is overwritten in place


class Stamp(NamedTuple):
    """It stays the same when a file is renamed or moved."""

    modified_ns: int
    size: int
    inode: int


class Change(NamedTuple):
    path: str
    stamp: Stamp
    not_before: float  # the time of the last look that did not show it


def stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of many thousand files is slow)
    except OSError:  # removed meanwhile
        return None
    return Stamp(status.st_mtime_ns, status.st_size, status.st_ino)


@dataclass
class _Folder:
    stamp: Stamp | None = None
    changed: float = 0.0
    listed: float = 0.0
    names: set[str] = field(default_factory=set)
    children: dict[str, "_Folder"] = field(default_factory=dict)


class Listing:
    def __init__(self, root: Path, now: float) -> None:
        self._path, self._root, self._looked = str(root), _Folder(), now
        # Each file's stamp and when it was checked, the longest unchecked first.
        self._files: dict[str, tuple[Stamp | None, float]] = {}
        # Files with other names, which may be uploads that are renamed when they are complete.
        self._drafts: dict[str, Change] = {}
        self._renamed: dict[int, float] = {}  # by inode, when those that just vanished began

    def look(self, now: float) -> list[Change]:
        """Since the last look, in the order of writing. OSError if the folder cannot be listed."""
        changes = [*self._overwritten(now), *self._added(self._path, self._root, now)]
        changes = [
            Change(path, stamp, self._renamed.get(stamp.inode, not_before))
            for path, stamp, not_before in changes
        ]
        self._looked, self._renamed = now, {}
        return sorted(changes, key=lambda change: (change.stamp.modified_ns, change.path))

    def _overwritten(self, now: float) -> Iterator[Change]:
        for path in list(islice(self._files, _RECHECKED)):
            before, checked = self._files.pop(path)
            self._files[path] = (stamp := stamp_of(path)), now
            if stamp and stamp != before:
                yield Change(path, stamp, checked)

    def _added(self, path: str, folder: _Folder, now: float) -> Iterator[Change]:
        if (stamp := stamp_of(path)) != folder.stamp or stamp is None:
            folder.stamp, folder.changed = stamp, now
        if folder.listed - folder.changed < COARSEST_TIME_S:
            yield from self._list(path, folder, now)
        for child_path, child in list(folder.children.items()):
            try:
                yield from self._added(child_path, child, now)
            except FileNotFoundError:  # removed meanwhile
                continue

    def _list(self, path: str, folder: _Folder, now: float) -> Iterator[Change]:
        names = set(os.listdir(path))  # noqa: PTH208
        for name in folder.names - names:
            self._remove(path + os.sep + name, folder)
        added, folder.names, folder.listed = names - folder.names, names, now
        for name in added:
            entry = path + os.sep + name
            if os.path.isdir(entry):  # noqa: PTH112
                if not (name.startswith(".") or Path(entry).is_symlink()):
                    folder.children[entry] = _Folder()
            elif is_image_name(name):
                self._files[entry] = (stamp := stamp_of(entry)), now
                if stamp:
                    yield Change(entry, stamp, self._looked)
            elif stamp := stamp_of(entry):
                self._drafts[entry] = Change(entry, stamp, self._looked)

    def _remove(self, path: str, parent: _Folder) -> None:
        self._files.pop(path, None)
        if draft := self._drafts.pop(path, None):
            self._renamed[draft.stamp.inode] = draft.not_before
        if folder := parent.children.pop(path, None):
            for name in folder.names:
                self._remove(path + os.sep + name, folder)
