"""Numbers in a table's cells, with a decimal point or a decimal comma. Nothing is guessed."""

import math
import re
from typing import Any

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234 and 1.234 can each be either
_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")


def shows_decimal_comma(cell: str) -> bool:
    return bool(_COMMA.fullmatch(cell.strip())) and not _GROUPED.fullmatch(cell.strip())


def parse_number(cell: Any, decimal_comma: bool = False) -> float:
    """A finite number, or a ValueError whose text completes "column x ..."."""
    if isinstance(cell, str) and (decimal_comma or "," in cell):
        grouped = _GROUPED.fullmatch(cell.strip())
        if grouped and grouped[1] != ("," if decimal_comma else "."):
            raise ValueError(f"has {cell!r}, which is ambiguous: save it with no thousands mark")
        text = cell.replace(",", ".")
    else:
        text = cell
    try:
        number = float(text)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if math.isfinite(number):
        return number
    if cell is None or not str(cell).strip():
        raise ValueError("has no value")
    raise ValueError(f"has {cell!r}, which is not a finite number")
