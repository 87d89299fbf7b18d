"""From a table's row to a sample: columns by name, numbers standardised, text one-hot."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from ...arrays import Array, Floats
from ...errors import FrameError
from ...frames import Frame, Prepared, Row, source_of
from ...schema import Record
from .numerals import parse_number
from .reading import composed, read_rows, respelt

_LISTED = 3  # columns named in a result
_LINEAR = 3.0  # deviations; beyond them values grow as their logarithm


class Column(Record):
    name: str
    mean: float = 0
    deviation: PositiveFloat = 1
    categories: tuple[str, ...] = ()  # of a text column

    def encode(self, cell: object, decimal_comma: bool) -> list[float]:
        if not self.categories:
            return [(parse_number(cell, decimal_comma) - self.mean) / self.deviation]
        text = "" if cell is None else str(cell).strip()
        if text not in self.categories:
            text = next((c for c in self.categories if composed(c) == composed(text)), text)
        if text not in self.categories:
            raise ValueError(f"has {text!r}, unknown from training" if text else "has no value")
        return [float(text == category) for category in self.categories]


class RowPreprocessing(Record):
    input: Literal["row"] = "row"
    columns: tuple[Column, ...]
    names: tuple[str, ...]  # of all the training table's columns, the ones left out too
    header: bool = True

    @cached_property
    def _starts(self) -> Array:
        """Where each column begins in a sample, and the sample's size."""
        return np.cumsum([0, *(len(column.categories) or 1 for column in self.columns)])

    @cached_property
    def _used_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def shape(self) -> tuple[int, ...]:
        return (int(self._starts[-1]),)

    def frames(self, path: Path) -> Iterator[Frame]:
        """All that a file or a folder holds."""
        return read_rows(path, header=self.header, names=self._used_names)

    def prepare(self, frame: Frame, *, rgb: bool = False) -> Prepared:
        row = self._as_row(frame)
        if row.fault:
            raise FrameError(row.fault)
        values: list[float] = []
        for column in self.columns:
            try:
                values += column.encode(row.cells.get(column.name), row.decimal_comma)
            except ValueError as error:
                raise FrameError(f"column {column.name!r} {error}") from None
        squashed = _LINEAR * np.arcsinh(np.array(values) / _LINEAR)
        return Prepared(row.source, squashed.astype(np.float32), made_by=self)

    def _as_row(self, frame: Frame) -> Row:
        if isinstance(frame, Row):
            return frame
        if isinstance(frame, str | bytes | os.PathLike):
            raise FrameError("expected one row; Scorer.frames(path) gives a table's rows")
        if hasattr(frame, "keys"):  # a mapping, or a pandas row
            cells: Mapping[str, object] = dict(frame)  # type: ignore[arg-type]
            names: Sequence[str] = respelt([str(name) for name in cells], self._used_names)
            if len(set(names)) < len(names):
                raise FrameError(f"a column is named twice in {list(cells)}")
            return Row(source_of(frame), dict(zip(names, cells.values(), strict=True)))
        if isinstance(frame, Sequence | np.ndarray) and np.ndim(np.array(frame, object)) == 1:
            for names in (self._used_names, self.names):
                if len(names) == len(frame):
                    return Row(source_of(frame), dict(zip(names, frame, strict=True)))
        raise FrameError(f"expected a mapping by column name, or {len(self.columns)} values")

    def contributions(self, novelty: Floats) -> dict[str, float]:
        """The columns with the largest shares of a sample's (m,) squared deviations."""
        squares = np.add.reduceat(novelty, self._starts[:-1]).tolist()
        total = sum(squares) or 1.0
        largest = sorted(range(len(squares)), key=squares.__getitem__, reverse=True)[:_LISTED]
        return {self.columns[index].name: round(squares[index] / total, 4) for index in largest}
