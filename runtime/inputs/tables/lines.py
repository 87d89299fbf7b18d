"""A table's rows as they were read, before their cells are given names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...frames import Row


@dataclass(frozen=True, eq=False)
class Table:
    """What all the lines of one file share."""

    name: str
    columns: Sequence[str]
    delimiter: str | None = None  # an array has none
    decimal_comma: bool = False

    def source(self, number: int) -> str:
        return f"{self.name}:{number}"

    def row(self, number: int, cells: Sequence[Any]) -> Row:
        named = dict(zip(self.columns, cells, strict=False))
        return Row(self.source(number), named, self.decimal_comma, self.fault(cells))

    def fault(self, cells: Sequence[Any]) -> str | None:
        """Why these cells cannot be matched to the header."""
        if not self.delimiter:
            return None
        names, text = self.columns, "".join(cells)
        if "\0" in text:
            return "the row runs into NUL bytes, so part of it may never have been written"
        if len(cells) != len(names) and (
            any(names[len(cells) :]) or "".join(cells[len(names) :]).strip()
        ):
            return f"expected {len(names)} cells, got {len(cells)}"
        if "\n" in text and text.count(self.delimiter) >= len(names) - 1:
            return "a stray quotation mark joins several rows into one"
        return None


Line = tuple[Table, int, Sequence[Any]]  # with its number and its cells
