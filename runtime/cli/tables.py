"""`score` on tables. Most rows pass, and the line for such a row needs no whole `Result`."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from ..explain.text import LineWriter, judged_line
from ..frames import Frame, Prepared
from ..inputs.tables.lines import Line
from ..inputs.tables.row import RowPreprocessing
from ..prefetch import chunks, side_by_side
from ..result import Fault
from ..scorer import Scorer
from ..verdicts import Verdict, passes
from .files import contents

_Text = tuple[Verdict, str]
_MOST_WORKERS = 2  # half of the work is Python's, which runs on one thread at a time


def write_rows(
    scorer: Scorer, rows: RowPreprocessing, paths: Iterable[Path], writer: LineWriter
) -> Iterator[Verdict]:
    """As writing each of `score_paths`' outcomes."""
    faults: list[Fault] = []
    tables = groupby(contents(scorer, rows.lines, paths, faults), itemgetter(0))
    blocks = (block for _, lines in tables for block in chunks(lines, scorer.design.batch_size))
    work = partial(_texts, scorer, rows, writer)
    with _collecting_seldom():
        for texts in side_by_side(work, blocks, min(scorer.workers, _MOST_WORKERS)):
            verdicts, lines = zip(*texts, strict=True)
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
    scorer: Scorer, rows: RowPreprocessing, writer: LineWriter, block: list[Line]
) -> list[_Text]:
    values, gamma = rows.prepare_block(block), scorer.gamma
    is_sound, scores = np.isfinite(values.sum(axis=1)), np.full(len(block), np.nan)
    if writer.format == "table" and is_sound.any():
        scores[is_sound] = scorer.formula.of_samples(values[is_sound])
    passed = np.isfinite(scores) & passes(scores, scorer.threshold.pass_mark)

    def frame(index: int) -> Frame:
        table, number, cells = block[index]
        sound = is_sound[index]
        return Prepared(table.source(number), values[index]) if sound else table.row(number, cells)

    others = scorer.score_each(list(map(frame, np.flatnonzero(~passed).tolist())))
    in_full = ((outcome.verdict, writer.line(outcome.as_dict())) for outcome in others)
    return [
        ("pass", judged_line("pass", score, gamma, table.source(number)))
        if has_passed
        else next(in_full)
        for (table, number, _), score, has_passed in zip(
            block, scores.tolist(), passed.tolist(), strict=True
        )
    ]
