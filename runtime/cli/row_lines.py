"""Scored rows as lines of text, a block at a time and with no `Result` for each."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from ..arrays import Array, Floats
from ..explain.templates import Template, numerals, slots
from ..explain.text import LineWriter, judged_line, table_line
from ..frames import Prepared
from ..inputs.tables.lines import Table
from ..inputs.tables.row import RowPreprocessing
from ..scorer import Scorer
from ..verdicts import Judgement, is_flagged


@dataclass(frozen=True)
class Alike:
    """B rows of one table that have one verdict."""

    table: Table
    verdict: Judgement
    numbers: Array  # (B,) of their lines
    terms: Floats  # (B, 3)
    novelty: Floats  # (B, m)
    latency_ms: float


class RowLines:
    """They read as the writer's line for each row's `Result.as_dict`."""

    def __init__(self, scorer: Scorer, rows: RowPreprocessing, writer: LineWriter) -> None:
        self._threshold, self._rows, self._writer = scorer.threshold, rows, writer
        self._example = scorer.score(Prepared("", scorer.design.known_sample()[0]))
        self._template = lru_cache(8)(self._new_template)
        self._names = np.array([self._spelt(column.name) for column in rows.columns], object)

    def _spelt(self, name: str) -> str:
        """A column's name as it stands in a line: in JSON, which a CSV cell quotes again."""
        if self._writer.format == "table":
            return name
        return json.dumps(name)[1:-1].replace('"', '""' if self._writer.format == "csv" else '"')

    def __call__(self, rows: Alike) -> Iterator[str]:
        if self._writer.format == "table":
            return self._for_people(rows)
        return self._template(rows.table, rows.verdict).filled(list(self._values(rows)))

    def _for_people(self, rows: Alike) -> Iterator[str]:
        gamma, scores = self._threshold.gamma, rows.terms.sum(axis=1).tolist()
        each = zip(scores, map(rows.table.source, rows.numbers.tolist()), strict=True)
        if not is_flagged(rows.verdict):
            return (judged_line(rows.verdict, score, gamma, source) for score, source in each)
        shared, causes = {"verdict": rows.verdict, "gamma": gamma}, self._causes(rows)[0].tolist()
        return (
            table_line(shared | {"log_density": score, "source": source, "columns": columns})
            for (score, source), columns in zip(each, causes, strict=True)
        )

    def _causes(self, rows: Alike) -> tuple[Array, Floats]:
        largest, shares = self._rows.largest_shares(rows.novelty)
        return self._names[largest], shares

    def _new_template(self, table: Table, verdict: Judgement) -> Template:
        """Its slots are in the order of `_values`."""
        example, slot = self._example, slots()
        number, score, p_value, latency_ms = islice(slot, 4)
        own = {
            "source": table.source(number),
            "verdict": verdict,
            "reason": example.suspect if is_flagged(verdict) else None,
            "log_density": score,
            "parts": dict.fromkeys(example.parts, score),
            "p_value": example.p_value and p_value,
            "latency_ms": latency_ms,
            "terms": {name: next(slot) for name in example.terms._fields},
            "columns": {str(next(slot)): next(slot) for _ in example.columns or ()},
        }
        return Template(self._writer.line(example.as_dict() | own))

    def _values(self, rows: Alike) -> Iterator[list[str]]:
        scores, (names, shares) = rows.terms.sum(axis=1), self._causes(rows)
        yield from map(numerals, (rows.numbers, scores))
        yield numerals(np.array(list(map(self._threshold.reference.p_value, scores.tolist()))))
        yield [repr(round(rows.latency_ms, 3))] * len(scores)
        yield from map(numerals, rows.terms.T)
        for place in range(names.shape[1]):
            yield from (names[:, place].tolist(), numerals(shares[:, place]))
