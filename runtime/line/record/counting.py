"""Yield and rejects by hour and by product, from counts that are kept for each quarter hour."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import add
from pathlib import Path
from typing import Any, Literal

from ...verdicts import VERDICTS
from .database import QUARTER_MS, from_ms, transaction
from .query import Query

Grouping = Literal["hour", "product"]
COUNTED = ("parts", *VERDICTS, "yield")

_WHOLE = f"""SELECT quarter, product, {", ".join(VERDICTS)} FROM counts
    WHERE quarter >= ? AND quarter < ?"""
_IN_PART = f"""SELECT time_ms / {QUARTER_MS}, product,
    {", ".join(f"sum(verdict = '{verdict}')" for verdict in VERDICTS)} FROM verdicts
    WHERE verdict IN {VERDICTS} AND time_ms >= ? AND time_ms < ? GROUP BY 1, 2"""


def count(folder: Path, by: Collection[Grouping], span: Query) -> list[dict[str, Any]]:
    """One entry for each group that has verdicts. Only the times of `span` apply."""
    groups = defaultdict[tuple[str, str], list[int]](lambda: [0] * len(VERDICTS))
    with transaction(folder) as db:
        quarters = sorted(_quarters(db, *span.span_ms))
    for quarter, product, *counts in quarters:
        group = _local_hour(quarter) if "hour" in by else "", product if "product" in by else ""
        groups[group] = list(map(add, groups[group], counts))
    return [_entry(by, *group, counts) for group, counts in groups.items()]


def _quarters(db: sqlite3.Connection, since_ms: int, until_ms: int) -> Iterator[tuple[Any, ...]]:
    """The quarters at the two ends lie only partly in the span, and are counted row by row."""
    first, last = -(-since_ms // QUARTER_MS), until_ms // QUARTER_MS
    head_ends = min(first * QUARTER_MS, until_ms)
    yield from db.execute(_IN_PART, [since_ms, head_ends])
    yield from db.execute(_WHOLE, [first, last])
    yield from db.execute(_IN_PART, [max(last * QUARTER_MS, head_ends), until_ms])


def _local_hour(quarter: int) -> str:
    """With its offset, which tells apart the two hours that share a name as summer time ends."""
    start = from_ms(quarter * QUARTER_MS).astimezone().isoformat(timespec="hours")
    return f"{start[:13]}:00{start[13:]}"


def _entry(by: Collection[Grouping], hour: str, product: str, counts: list[int]) -> dict[str, Any]:
    names = {"hour": hour, "product": product or None}
    values = sum(counts), *counts, counts[VERDICTS.index("pass")] / sum(counts)
    return {key: names[key] for key in by} | dict(zip(COUNTED, values, strict=True))
