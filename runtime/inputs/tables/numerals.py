"""Numbers in a table's cells, with a decimal point or a decimal comma. Nothing is guessed."""

import math
import re
from typing import Any

_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234 and 1.234 can each be either
_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
# 1,358.0 and 1.358,0 and 1 358: one mark between the thousands, and another before a fraction.
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<thousands>[.,'’\s])\d{3}((?P=thousands)\d{3})*"
    r"((?!(?P=thousands))[.,]\d+)?"
)


def shows_decimal_comma(cell: str) -> bool:
    text = cell.strip()
    return not _AMBIGUOUS.fullmatch(text) and bool(_COMMA.fullmatch(_ungrouped(text)))


def _ungrouped(text: str) -> str:
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped["thousands"], "") if grouped else text


def _with_point(cell: str, decimal_comma: bool) -> str:
    """As `float` takes it."""
    text = cell.strip()
    if not (ambiguous := _AMBIGUOUS.fullmatch(text)):
        return _ungrouped(text).replace(",", ".")
    if ambiguous[1] != ("," if decimal_comma else "."):
        raise ValueError(f"has {cell!r}, which is ambiguous: save it with no thousands mark")
    return text.replace(",", ".")


def parse_number(cell: Any, decimal_comma: bool = False) -> float:
    """A finite number, or a ValueError whose text completes "column x ..."."""
    number = math.nan if decimal_comma and isinstance(cell, str) else _float(cell)
    if math.isnan(number) and isinstance(cell, str):
        number = _float(_with_point(cell, decimal_comma))
    if math.isfinite(number):
        return number
    if cell is None or not str(cell).strip():
        raise ValueError("has no value")
    raise ValueError(f"has {cell!r}, which is not a finite number")


def _float(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
