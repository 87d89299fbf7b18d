"""`score` on tables. Only a row that cannot be scored with its block takes the usual way."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from time import perf_counter

import numpy as np

from ..arrays import Array, Floats
from ..explain.text import LineWriter
from ..inputs.tables.lines import Line, Table
from ..inputs.tables.row import RowPreprocessing
from ..prefetch import chunks, side_by_side
from ..result import Fault
from ..scorer import Scorer
from ..scoring.kinds import Rows
from ..verdicts import Verdict, by_verdict
from .files import contents
from .row_lines import Alike, RowLines

_Texts = tuple[list[Verdict], list[str]]
_MOST_WORKERS = 2  # half of the work is Python's, which runs on one thread at a time


def write_rows(
    scorer: Scorer, rows: RowPreprocessing, paths: Iterable[Path], writer: LineWriter
) -> Iterator[Verdict]:
    """As writing each of `score_paths`' outcomes."""
    faults: list[Fault] = []
    tables = groupby(contents(scorer, rows.lines, paths, faults), itemgetter(0))
    blocks = (block for _, lines in tables for block in chunks(lines, scorer.design.batch_size))
    work = partial(_texts, scorer, rows, writer, RowLines(scorer, rows, writer))
    with _collecting_seldom():
        for verdicts, lines in side_by_side(work, blocks, min(scorer.workers, _MOST_WORKERS)):
            writer.write_lines(lines)
            yield from verdicts
    for fault in faults:
        writer.write(fault.as_dict())
        yield fault.verdict


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Or Python would search each block's many lists for cycles, for a fifth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _texts(
    scorer: Scorer, rows: RowPreprocessing, writer: LineWriter, spell: RowLines, block: list[Line]
) -> _Texts:
    verdicts, lines = np.full((2, len(block)), None, object)
    for places, alike in _judged(scorer, rows, block):
        verdicts[places], lines[places] = alike.verdict, list(spell(alike))
    left = [place for place, line in enumerate(lines) if line is None]
    outcomes = scorer.score_each([Table.row(*block[place]) for place in left])
    for place, outcome in zip(left, outcomes, strict=True):  # which say what is wrong with them
        verdicts[place], lines[place] = outcome.verdict, writer.line(outcome.as_dict())
    return verdicts.tolist(), lines.tolist()


def _judged(
    scorer: Scorer, rows: RowPreprocessing, block: list[Line]
) -> Iterator[tuple[Array, Alike]]:
    """The rows that have a score, by verdict and with their places in the block."""
    start, values = perf_counter(), rows.prepare_block(block)
    if not len(sound := np.flatnonzero(np.isfinite(values.sum(axis=1)))):
        return
    terms, novelty = _scored(scorer, values[sound])
    each_ms, scores = 1e3 * (perf_counter() - start) / len(block), terms.sum(axis=1)
    numbers = np.fromiter(map(itemgetter(1), block), int, len(block))[sound]
    has_score = np.isfinite(scores) & np.isfinite(novelty.sum(axis=1))
    threshold = scorer.threshold
    for verdict, has_it in by_verdict(scores, threshold.gamma, threshold.review_gamma).items():
        if (own := has_it & has_score).any():
            alike = Alike(block[0][0], verdict, numbers[own], terms[own], novelty[own], each_ms)
            yield sound[own], alike


@np.errstate(all="ignore")
def _scored(scorer: Scorer, values: Floats) -> tuple[Floats, Floats]:
    """(B, 3) terms, and (B, m) squared deviations."""
    design, (terms, residual) = scorer.design, scorer.formula.of_samples(values)
    assert isinstance(design, Rows)
    located = design.located(terms, residual, scorer.manifest.density.residual_deviation)
    return terms, design.novelty(values, located)
