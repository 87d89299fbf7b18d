"""One label's folder may lie inside the other's, as site/bad in site, or test/good in test."""

import os
from collections.abc import Iterator
from pathlib import Path

from runtime import Scorer
from runtime.frames import Frame

from .names import given_paths
from .scored import Frames, entries_of


def apart(
    scorer: Scorer, good: Frames | None, defective: Frames | None
) -> tuple[Iterator[Frame], Iterator[Frame]]:
    """Each photo takes the label of the innermost folder that was given."""
    return _outside(scorer, good, defective), _outside(scorer, defective, good)


def _outside(scorer: Scorer, own: Frames | None, others: Frames | None) -> Iterator[Frame]:
    theirs = [path.resolve() for path in given_paths(others) if path.is_dir()]
    for entry in entries_of(own):
        if isinstance(entry, str | os.PathLike) and (folder := Path(entry).resolve()).is_dir():
            inner = {path for path in theirs if folder in path.parents}
            yield from (frame for frame in scorer.frames(entry) if not _lies_in(frame, inner))
        else:
            yield entry


def _lies_in(frame: Frame, folders: set[Path]) -> bool:
    """The file itself may be a link to elsewhere."""
    return isinstance(frame, Path) and any(map(frame.parent.resolve().is_relative_to, folders))
