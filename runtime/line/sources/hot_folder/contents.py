"""What a file's bytes show: that it is not finished, or that it has been taken before."""

import os
import sys
from collections import deque
from hashlib import sha256
from pathlib import Path

import numpy as np

from ....arrays import Array
from .arrivals import Arrival, Memory

_ZEROS = bytes(256)
_BMP = b"BM"
_ROW_BY_ROW = (_BMP, b"P5", b"P6", b"II", b"MM")  # BMP, PGM, PPM and TIFF
_STEP_PX = 16


class Contents:
    """Of the files that have been taken."""

    def __init__(self) -> None:
        self._marks = Memory()
        self._beginnings = deque[tuple[int, int, bytes]](maxlen=16)  # inode, length and digest
        self._black_edges = deque[bool](maxlen=100)  # whether each picture ended in zeros

    def looks_unfinished(self, path: str, content: bytes, image: Array) -> bool:
        """Some writers set a file's size first and then fill it. Its zeros must not pass for black.

        If one pauses at the end of a row, only the earlier pictures show that this is no edge.
        """
        if not content.endswith(_ZEROS):
            return False
        if not content.startswith(_ROW_BY_ROW) or _has_hole(path, len(content)):
            return True
        if self._black_edges and not any(self._black_edges):
            return True
        return _breaks_off(image[::-1] if content.startswith(_BMP) else image)  # BMP is bottom-up

    def take(self, arrival: Arrival, content: bytes, is_whole: bool) -> bool:
        """Remember it. True if it is a copy of an earlier file, or completes a broken one."""
        is_repeat = self._completes(arrival, content) or self._is_copy(arrival, content)
        self._black_edges.append(content.endswith(_ZEROS))
        if not is_whole:
            written = content.rstrip(b"\0")
            self._beginnings.append((arrival.stamp.inode, len(written), sha256(written).digest()))
        return is_repeat

    def _completes(self, arrival: Arrival, content: bytes) -> bool:
        for beginning in self._beginnings:
            inode, length, digest = beginning
            if inode == arrival.stamp.inode and sha256(content[:length]).digest() == digest:
                self._beginnings.remove(beginning)
                return True
        return False

    def _is_copy(self, arrival: Arrival, content: bytes) -> bool:
        """A move to another disk makes a new file, but with the same bytes and name or time."""
        digest = sha256(content).digest()
        marks = (digest, Path(arrival.path).name), (digest, arrival.stamp.modified_ns)
        is_known = any(mark in self._marks for mark in marks)
        for mark in marks:
            self._marks.add(mark)
        return is_known


def fingerprint(path: str, content: bytes) -> str:
    return sha256(os.fsencode(Path(path).name) + sha256(content).digest()).hexdigest()[:24]


def _has_hole(path: str, size: int) -> bool:
    """Whether the file system knows that a part of it was never written."""
    if sys.platform == "win32":
        return False
    with Path(path).open("rb") as file:
        return os.lseek(file.fileno(), 0, os.SEEK_HOLE) < size


def _breaks_off(rows: Array) -> bool:
    """Whether the last lit row starts like the one before it, but stops short.

    A black edge, straight or round, shortens both of its ends or neither.
    """
    lit = np.atleast_3d(rows).max(axis=2) > 0
    lit_rows = np.flatnonzero(lit.any(axis=1))
    if len(lit_rows) < 2:
        return True
    before, last = lit[lit_rows[-2]], np.flatnonzero(lit[lit_rows[-1]])
    return bool(before[last[-1] :].sum() > before[: last[0]].sum() + _STEP_PX)
