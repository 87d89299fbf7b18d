"""Which verdicts are asked for, and the SQL that finds them by an index."""

import heapq
import sqlite3
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Literal

from ...verdicts import VERDICTS, Verdict
from .database import in_ms

Truth = Literal["good", "defective"]
Place = tuple[int, int]  # a row's time and key, by which rows are ordered

_FAR_MS = 2**62


@dataclass(frozen=True)
class Query:
    """All that is given must hold. A time with no zone is the machine's local time."""

    part: str | None = None
    since: datetime | None = None  # this moment counts
    until: datetime | None = None  # this one does not
    verdicts: tuple[Verdict, ...] = ()  # any of them
    marks: tuple[Truth, ...] = ()  # any of them

    @property
    def span_ms(self) -> tuple[int, int]:
        return (
            in_ms(self.since) if self.since else -_FAR_MS,
            in_ms(self.until) if self.until else _FAR_MS,
        )

    def places(
        self, db: sqlite3.Connection, after: Place | None, newest_first: bool, most: int
    ) -> list[Place]:
        """The next ones. Each verdict's rows are in order in an index, so those are merged."""
        since, until = self.span_ms
        if after:
            since, until = (since, after[0] + 1) if newest_first else (after[0], until)
        time_ms, key = after or (_FAR_MS if newest_first else -_FAR_MS, 0)
        sql = self._sql(newest_first)
        values = {"since": since, "until": until, "time": time_ms, "key": key, "most": most}
        values |= dict.fromkeys(self.marks, 1)
        each = [
            db.execute(sql, {"good": 0, "defective": 0, **values, "part": self.part, "verdict": v})
            for v in set(self.verdicts or VERDICTS)
        ]
        return list(islice(heapq.merge(*map(list, each), reverse=newest_first), most))

    def _sql(self, newest_first: bool) -> str:
        beyond, order = ("<", "DESC") if newest_first else (">", "ASC")
        tables, conditions = "verdicts v INDEXED BY by_time", ""
        if self.part is not None:
            tables, conditions = "verdicts v INDEXED BY by_part", "AND part = :part"
        if self.marks:  # they are few
            tables = "marks CROSS JOIN verdicts v ON key = verdict_key"
            conditions += " AND CASE truth WHEN 'good' THEN :good ELSE :defective END"
        return f"""SELECT v.time_ms, key FROM {tables}
            WHERE verdict = :verdict AND v.time_ms >= :since AND v.time_ms < :until {conditions}
            AND (v.time_ms != :time OR key {beyond} :key)
            ORDER BY v.time_ms {order}, key {order} LIMIT :most"""
