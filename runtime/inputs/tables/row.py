"""From a table's row to a sample: columns by name, numbers standardised, text one-hot."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from ...arrays import Array, Floats
from ...errors import FrameError
from ...frames import Frame, Prepared, Row, source_of
from ...schema import Record
from .lines import Line
from .numerals import parse_number
from .reading import composed, read_lines, read_rows, respelt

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

    def encode_all(self, cells: Sequence[Any], decimal_comma: bool) -> Floats:
        """(B, values). Those of a cell that `encode` refuses are not finite."""
        if not (self.categories or decimal_comma):
            with suppress(TypeError, ValueError, OverflowError):
                numbers = np.fromiter(map(float, cells), np.float64, len(cells))
                return (numbers[:, None] - self.mean) / self.deviation
        return np.array([self._encode_or_nan(cell, decimal_comma) for cell in cells])

    def _encode_or_nan(self, cell: object, decimal_comma: bool) -> list[float]:
        try:
            return self.encode(cell, decimal_comma)
        except ValueError:
            return [np.nan] * (len(self.categories) or 1)


def _squashed(values: Floats) -> Floats:
    return np.asarray(_LINEAR * np.arcsinh(values / _LINEAR), np.float32)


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

    def lines(self, path: Path) -> Iterator[Line]:
        """As `frames`, for `prepare_block`."""
        return read_lines(path, header=self.header, names=self._used_names)

    @np.errstate(all="ignore")
    def prepare_block(self, block: Sequence[Line]) -> Floats:
        """(B, m) for lines of one table. A line that `prepare` refuses is not finite."""
        table, values = block[0][0], np.full((len(block), *self.shape), np.nan, np.float32)
        whole = [index for index, (_, _, cells) in enumerate(block) if not table.fault(cells)]
        columns = zip(*(block[index][2] for index in whole), strict=False)
        by_name = dict(zip(table.columns, columns, strict=False))
        if by_name.keys() >= set(self._used_names):
            encoded = [c.encode_all(by_name[c.name], table.decimal_comma) for c in self.columns]
            values[whole] = _squashed(np.hstack(encoded))
        return values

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
        return Prepared(row.source, _squashed(np.array(values)), made_by=self)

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

    def largest_shares(self, novelty: Floats) -> tuple[Array, Floats]:
        """As `contributions`, for (B, m): the columns' indices, and their shares."""
        squares = np.add.reduceat(novelty, self._starts[:-1], axis=1).astype(np.float64)
        largest = np.argsort(-squares, axis=1, kind="stable")[:, :_LISTED]
        total = squares.sum(axis=1, keepdims=True)
        shares = np.take_along_axis(squares, largest, axis=1) / np.where(total, total, 1)
        return largest, shares.round(4)
