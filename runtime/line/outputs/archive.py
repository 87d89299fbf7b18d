"""Frames on disk: rejects under a cap, and captured training images."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from ...inputs.decoding import encode_image
from ...model.atomic import write_atomic
from ...result import Result
from ...verdicts import is_flagged
from ..parts import in_file_name
from ..verdicts import ONLY_VIEW, LineVerdict, ViewVerdict
from . import Output

_OWN_NAME = re.compile(
    r"gpnd-(?:reject|review|pass)-(\d{8}T\d{12}Z-\d{6,})"
    r"(-(view|part)-[\w%-]+)?(\.png|-overlay\.jpg)"
)


def _stem(verdict: LineVerdict, view: ViewVerdict) -> str:
    """The views of one part share its beginning."""
    of_view = "" if view.name == ONLY_VIEW else f"-view-{in_file_name(view.name)}"
    of_part = f"-part-{in_file_name(verdict.part)}" if verdict.part else ""
    return f"{verdict.shot.time:%Y%m%dT%H%M%S%f}Z-{verdict.shot.number:06}{of_view}{of_part}"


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
        if isinstance(view.outcome, Result) and (image := view.shot.image) is not None:
            stem = f"gpnd-{view.outcome.verdict}-{_stem(verdict, view)}"
            yield f"{stem}.png", encode_image(image)
            if is_flagged(view.outcome.verdict):
                yield f"{stem}-overlay.jpg", encode_image(view.outcome.overlay(image), ".jpg")


class RejectArchive:
    """Makes room by deleting the oldest files that bear its own names, from earlier runs too."""

    def __init__(self, folder: Path, cap_bytes: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        found = ((_OWN_NAME.fullmatch(path.name), path) for path in folder.iterdir())
        by_age = sorted((name[1], path) for name, path in found if name)
        self._folder, self._cap_bytes = folder, cap_bytes
        self._files = deque((path, path.stat().st_size) for _, path in by_age)
        self._bytes = sum(size for _, size in self._files)

    def save(self, verdict: LineVerdict) -> None:
        contents = {self._folder / name: content for name, content in _pictures(verdict)}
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
    return verdict if any(is_flagged(view.outcome.verdict) for view in verdict.views) else None
