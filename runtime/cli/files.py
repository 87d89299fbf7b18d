"""Scoring files and folders, with optional overlays."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TypeVar

from ..errors import FrameError
from ..inputs.decoding import encode_image
from ..inputs.room import room_for
from ..result import Fault, Result
from ..scorer import Scorer

Item = TypeVar("Item")


def score_paths(scorer: Scorer, paths: Iterable[Path]) -> Iterator[Result | Fault]:
    """Every image in `paths`. A folder that cannot be read is a fault too."""
    faults: list[Fault] = []
    yield from scorer.score_each(contents(scorer, scorer.frames, paths, faults))
    yield from faults


def contents(
    scorer: Scorer,
    read: Callable[[Path], Iterable[Item]],
    paths: Iterable[Path],
    faults: list[Fault],
) -> Iterator[Item]:
    """Adds to `faults` for each path that cannot be read to its end."""
    for path in paths:
        try:
            yield from read(path)
        except (FrameError, OSError) as error:
            faults.append(scorer.fault(str(path), str(error)))


def common_folder(paths: Sequence[Path]) -> Path:
    """The deepest folder that holds all of `paths`, or those on the first one's drive."""
    folders = [_normal(path if path.is_dir() else path.parent) for path in paths]
    return Path(os.path.commonpath([f for f in folders if f.anchor == folders[0].anchor]))


def _normal(path: Path) -> Path:
    """Absolute and with no `..`, but with its links as the user named them."""
    return Path(os.path.normpath(path.absolute()))


def save_overlay(result: Result, folder: Path, root: Path) -> Path:
    """Write a scored file's overlay under a new name, in the sub-folder that it has in `root`."""
    with room_for(result.source, in_company=True):  # the next files are being read meanwhile
        content = encode_image(result.overlay(result.source))
    stem = (source := _normal(Path(result.source))).stem
    folder /= source.parent.relative_to(root if source.is_relative_to(root) else source.anchor)
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{stem}{f'-{n}' if n > 1 else ''}.{result.verdict}.png" for n in count(1))
    path = next(folder / name for name in names if not (folder / name).exists())
    path.write_bytes(content)
    return path
