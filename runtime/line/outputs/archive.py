"""Frames on disk: rejects under a cap, and captured training images."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...inputs.decoding import encode_image
from ...model.atomic import write_atomic
from ...result import Result
from ...verdicts import is_flagged
from ..shots import Shot
from ..sources.hot_folder.arrivals import REMEMBERED, Memory
from ..verdicts import LineVerdict, ViewVerdict
from .parking import PictureOutput
from .pictures import Picture, encoded, file_stem, view_files

_OWN_NAME = re.compile(
    r"gpnd-(?:reject|review|pass)-(\d{8}T\d{12}Z-\d{6,})"
    r"(-(view|part)-[\w%-]+)?(\.png|\.tiff|-overlay\.jpg)"
)


def _stem(verdict: LineVerdict, view: ViewVerdict) -> str:
    return file_stem(verdict.shot.time, verdict.shot.number, view.name, verdict.part)


def save_shot(verdict: LineVerdict, folder: Path) -> Path:
    """Lossless, and named by its time, so that captures sort in order and never collide."""
    assert verdict.shot.image is not None
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{_stem(verdict, verdict.worst)}.png"
    write_atomic(path, encode_image(verdict.shot.image))
    return path


def _pictures(verdict: LineVerdict) -> Iterator[tuple[str, bytes]]:
    """Of each view that was judged, under that view's own verdict."""
    for view in verdict.views:
        if isinstance(view.outcome, Result) and view.shot.has_frame:
            stem, picture = _stem(verdict, view), Picture.of(view, None)
            yield from view_files(view.outcome.verdict, stem, _original(view.shot), picture)


def _original(shot: Shot) -> tuple[str, bytes]:
    pixels = shot.pixels()
    assert pixels is not None
    return encoded(pixels)


class _SavedFiles:
    """The hot folder's files that have been saved. The list outlasts a restart and the cap."""

    def __init__(self, path: Path) -> None:
        self._path, self._memory = path, Memory()
        lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
        for line in lines[-REMEMBERED:]:
            self._memory.add(line.strip().decode("latin-1"))
        if len(lines) > 2 * REMEMBERED:
            with suppress(OSError):  # a full disk must not keep the station from starting
                write_atomic(path, b"".join(lines[-REMEMBERED:]))

    def __contains__(self, shot: Shot) -> bool:
        return shot.backlog and shot.fingerprint in self._memory

    def add(self, shot: Shot) -> None:
        if shot.fingerprint:
            self._memory.add(shot.fingerprint)
            with self._path.open("ab") as file:
                file.write(f"{shot.fingerprint}\n".encode())


class RejectArchive:
    """Makes room by deleting the oldest files that bear its own names, from earlier runs too."""

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        found = ((_OWN_NAME.fullmatch(path.name), path) for path in folder.iterdir())
        by_age = sorted((name[1], path) for name, path in found if name)
        self._folder, self._cap_bytes = folder, cap_bytes
        self._files = deque((path, path.stat().st_size) for _, path in by_age)
        self._bytes = sum(size for _, size in self._files)
        self._saved = _SavedFiles(folder / ".gpnd-saved")

    def save(self, verdict: LineVerdict) -> None:
        if verdict.shot in self._saved:
            return
        contents = {self._folder / name: content for name, content in _pictures(verdict)}
        self._make_room(sum(map(len, contents.values())))
        for path, content in contents.items():
            write_atomic(path, content)
            self._files.append((path, len(content)))
            self._bytes += len(content)
        self._saved.add(verdict.shot)

    def _make_room(self, needed: int) -> None:
        if needed > self._cap_bytes:
            raise ValueError(f"one reject takes {needed:,} bytes, more than the whole cap")
        while self._bytes + needed > self._cap_bytes:
            self._files[0][0].unlink(missing_ok=True)
            self._bytes -= self._files.popleft()[1]

    def output(self) -> PictureOutput:
        return PictureOutput("rejects", self.save, _is_flagged, 16, self._folder)


def _is_flagged(verdict: LineVerdict) -> bool:
    return any(is_flagged(view.outcome.verdict) for view in verdict.views)
