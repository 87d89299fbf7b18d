"""What can be scored: a frame as the user gives it, and the same frame made ready."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from .arrays import Array


@dataclass(frozen=True, slots=True)
class Prepared:
    """A frame as the networks take it."""

    source: str
    values: Array  # (H, W, C) uint16 at working resolution, or (m,) float32 for a row
    size: tuple[int, int] | None = None  # the frame's own width and height
    brightness: float | None = None
    sharpness: float | None = None
    # Signs of a wrong pixel format, which `misreading` follows up:
    white_levels: tuple[int, int] | None = None  # the frame's apparent one, below the model's
    mosaic: Array | None = None  # the frame itself, if it looks like a Bayer mosaic
    made_by: BaseModel | None = field(default=None, repr=False)  # the preprocessing, if known

    def is_from_other_than(self, preprocessing: BaseModel) -> bool:
        """Another region, mask or scaling gives other values, even in the same shape."""
        if self.made_by is None or self.made_by is preprocessing:
            return False
        return self.made_by.model_dump() != preprocessing.model_dump()

    @property
    def digest(self) -> str:
        """Equal for equal content, whatever the file's name or lossless format."""
        return hashlib.sha256(self.values.tobytes()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a table file."""

    source: str
    cells: Mapping[str, object]
    decimal_comma: bool = False  # the file shows that its commas are decimal marks
    fault: str | None = None  # why the line cannot be matched to the header


# A path, an encoded image, an array, a row by name or by position, or either of the above.
Frame = (
    str
    | os.PathLike[str]
    | bytes
    | Array
    | Mapping[str, object]
    | Sequence[object]
    | Row
    | Prepared
)


def source_of(frame: Frame) -> str:
    """The name under which a frame is reported."""
    if isinstance(frame, Row | Prepared):
        return frame.source
    return str(Path(frame)) if isinstance(frame, str | os.PathLike) else "<memory>"
