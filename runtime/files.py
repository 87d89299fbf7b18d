"""Scoring files and folders, with optional overlays."""

from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from .errors import FrameError
from .frames import Frame
from .images import encode_image
from .result import Fault, Result
from .scorer import Scorer


def score_paths(scorer: Scorer, paths: Iterable[Path]) -> Iterator[Result | Fault]:
    """Every image or row in `paths`. A folder or table that cannot be read is a fault too."""
    faults: list[Fault] = []

    def frames() -> Iterator[Frame]:
        for path in paths:
            try:
                yield from scorer.frames(path)
            except (FrameError, OSError) as error:
                faults.append(scorer.fault(str(path), str(error)))

    yield from scorer.score_each(frames())
    yield from faults


def save_overlay(result: Result, folder: Path) -> Path:
    """Write the overlay of a scored file under a name that nothing in `folder` has yet."""
    content, stem = encode_image(result.overlay(result.source)), Path(result.source).stem
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{stem}{f'-{n}' if n > 1 else ''}.{result.verdict}.png" for n in count(1))
    path = next(folder / name for name in names if not (folder / name).exists())
    path.write_bytes(content)
    return path
