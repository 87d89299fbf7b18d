"""Frames on disk: rejects under a cap, and captured training images."""

import re
from collections import deque
from pathlib import Path

from ...inputs.decoding import encode_image
from ...model.atomic import write_atomic
from ...result import Result
from ...verdicts import is_flagged
from ..shots import Shot
from ..verdicts import LineVerdict
from . import Output

_OWN_NAME = re.compile(r"gpnd-reject-\d{8}T\d{12}Z-\d{6,}(\.png|-overlay\.jpg)")


def _stem(shot: Shot) -> str:
    return f"{shot.time:%Y%m%dT%H%M%S%f}Z-{shot.number:06}"


def save_shot(shot: Shot, folder: Path) -> Path:
    """Lossless, and named by its time, so that captures sort in order and never collide."""
    assert shot.image is not None
    folder.mkdir(parents=True, exist_ok=True)
    write_atomic(path := folder / f"{_stem(shot)}.png", encode_image(shot.image))
    return path


class RejectArchive:
    """Makes room by deleting the oldest files that bear its own names, from earlier runs too."""

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        own = sorted(path for path in folder.iterdir() if _OWN_NAME.fullmatch(path.name))
        self._folder, self._cap_bytes = folder, cap_bytes
        self._files = deque((path, path.stat().st_size) for path in own)
        self._bytes = sum(size for _, size in self._files)

    def save(self, verdict: LineVerdict) -> None:
        image, stem = verdict.shot.image, f"gpnd-reject-{_stem(verdict.shot)}"
        assert image is not None and isinstance(verdict.outcome, Result)
        overlay = verdict.outcome.overlay(image)
        contents = {
            self._folder / f"{stem}.png": encode_image(image),
            self._folder / f"{stem}-overlay.jpg": encode_image(overlay, ".jpg"),
        }
        self._make_room(sum(map(len, contents.values())))
        for path, content in contents.items():
            write_atomic(path, content)
            self._files.append((path, len(content)))
            self._bytes += len(content)

    def _make_room(self, needed: int) -> None:
        if needed > self._cap_bytes:
            raise ValueError(f"one reject takes {needed:,} bytes, more than the whole cap")
        while self._bytes + needed > self._cap_bytes:
            self._files[0][0].unlink(missing_ok=True)
            self._bytes -= self._files.popleft()[1]

    def output(self) -> Output[LineVerdict]:
        return Output("rejects", self.save, _if_flagged, capacity=16)


def _if_flagged(verdict: LineVerdict) -> LineVerdict | None:
    return verdict if is_flagged(verdict.outcome.verdict) else None
