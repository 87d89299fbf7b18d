"""Folders as people keep them."""

import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path

_LITTER = re.compile(r"\._.*|\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|@eaDir", re.IGNORECASE)

log = logging.getLogger("gpnd")


def find_files(folder: Path, wanted: Callable[[str], bool]) -> list[Path]:
    """The files below `folder` with wanted names, in natural order. The others are logged."""
    entries = [entry for entry in _walk(folder, ()) if not _LITTER.fullmatch(entry.name)]
    if others := [str(entry) for entry in entries if not wanted(entry.name)]:
        log.warning("skipped %d hidden folders or other files: %r", len(others), others[:5])
    return [entry for entry in entries if wanted(entry.name)]


def _walk(folder: Path, parents: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in parents:  # a link that leads back up
        return
    for entry in sorted(folder.iterdir(), key=_natural_order):
        if entry.is_dir() and not entry.name.startswith(".") and not _LITTER.fullmatch(entry.name):
            yield from _walk(entry, (*parents, real))
        else:
            yield entry


def _natural_order(path: Path) -> tuple[str, str]:
    """frame9 comes before frame10, so neighbours in time stay neighbours."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name
