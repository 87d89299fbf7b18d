"""Short names that still tell frames apart: their paths below the folder that was given."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from .scored import Frames, Scored


@dataclass(frozen=True)
class Names:
    folder: Path  # it holds all the frames

    @classmethod
    def of(cls, frames: Sequence[Scored], given: Iterable[Path]) -> "Names":
        """Several given folders, or loose files, are named from the folder that holds them all."""
        own = {_absolute(frame.source).parent for frame in frames}
        above = own.union(*(folder.parents for folder in own))
        used = above.intersection(map(_absolute, given))
        levels = zip(*(folder.parts for folder in own | used), strict=False)
        shared = takewhile(lambda level: len(set(level)) == 1, levels)
        return cls(Path(*(level[0] for level in shared)))

    @property
    def location(self) -> str:
        """The folder, from the current one if it lies below that."""
        inside = Path.cwd() in self.folder.parents
        return str(self.folder.relative_to(Path.cwd()) if inside else self.folder)

    def name(self, frame: Scored) -> str:
        """Such as crack/cam1/0001.png, or site.csv:12 for a row."""
        return "/".join(self._below(frame))

    def kind(self, frame: Scored) -> str:
        """Such as crack/cam1. A frame that is no file has none."""
        return ("/".join(self._below(frame)[:-1]) or self.folder.name) if frame.path else ""

    def _below(self, frame: Scored) -> tuple[str, ...]:
        return _absolute(frame.source).parts[len(self.folder.parts) :]


def given_paths(*sets: Frames | None) -> tuple[Path, ...]:
    """The paths among these frames. An iterator is left alone, since it can be read only once."""
    entries = (
        entry for each in sets for entry in (each if isinstance(each, list | tuple) else [each])
    )
    return tuple(Path(entry) for entry in entries if isinstance(entry, str | os.PathLike))


def _absolute(path: str | Path) -> Path:
    """Without `..`, and without following links, which would lose the names that the user gave."""
    return Path(os.path.abspath(path))  # noqa: PTH100
