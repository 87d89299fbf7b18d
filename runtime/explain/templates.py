"""Many lines that differ only in some values, made by filling in one of them."""

import re
import secrets
from collections.abc import Iterator, Sequence

from pydantic_core import to_json

from ..arrays import Array

_PREFIX = 10**11 + secrets.randbelow(10**11)  # which no name in a line will hold
_SLOT = re.compile(rf"{_PREFIX}(\d\d)")


def slots() -> Iterator[int]:
    """Numbers that stand in a line for the first value, the second, and so on."""
    return iter(range(100 * _PREFIX, 100 * _PREFIX + 100))


def numerals(values: Array) -> list[str]:
    """Finite numbers in their shortest exact form, several times as fast as by `repr`."""
    return to_json(values.tolist())[1:-1].decode().split(",")


class Template:
    def __init__(self, line: str) -> None:
        pieces = _SLOT.split(line)
        self._pieces, self._slots = pieces[::2], list(map(int, pieces[1::2]))

    def filled(self, values: Sequence[Sequence[str]]) -> Iterator[str]:
        """`values` has each slot's texts, one for each line."""
        columns = [[self._pieces[0]] * len(values[0])]
        for slot, piece in zip(self._slots, self._pieces[1:], strict=True):
            columns += [list(values[slot]), [piece] * len(values[0])]
        return map("".join, zip(*columns, strict=True))
