"""The first reading of a training table: which columns are numbers, text, or no use."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from tqdm import tqdm

from runtime.errors import FrameError
from runtime.frames import Prepared, Row
from runtime.inputs.tables.numerals import parse_number
from runtime.inputs.tables.reading import composed, respelt
from runtime.inputs.tables.row import Column, RowPreprocessing

from ..errors import TrainingError
from ..settings import Settings
from .dataset import Dataset
from .split import split_rows

_MOST_CATEGORIES = 200
_CONSTANT_SCALE = 0.01  # of a constant column's value: a change in it is then plain to see

log = logging.getLogger("gpnd")


@dataclass
class _Tally:
    """One column, seen a cell at a time. The moments are Welford's."""

    numbers: int = 0
    mean: float = 0
    squares: float = 0
    last: float = -1
    counts_up: bool = True
    text_cells: int = 0
    values: set[str] = field(default_factory=set)

    def add(self, cell: object, decimal_comma: bool) -> None:
        text = composed(str(cell).strip())
        if text and len(self.values) <= _MOST_CATEGORIES:
            self.values.add(text)
        try:
            number = parse_number(cell, decimal_comma)
        except ValueError:
            self.text_cells += bool(text) and text.lower() not in ("nan", "na", "n/a", "null", "?")
            return
        self.counts_up &= number > self.last and number.is_integer()
        self.numbers, self.last, step = self.numbers + 1, number, number - self.mean
        self.mean += step / self.numbers
        self.squares += step * (number - self.mean)

    def column(self, name: str) -> Column | None:
        """None for an empty column, a counter or a serial number: new rows would all be novel."""
        if self.numbers > self.text_cells:
            if self.counts_up and self.numbers >= 20:
                return None
            deviation = (self.squares / self.numbers) ** 0.5
            fallback = _CONSTANT_SCALE * (abs(self.mean) or 1)
            return Column(name=name, mean=self.mean, deviation=deviation or fallback)
        if not self.values or len(self.values) > min(_MOST_CATEGORIES, self.text_cells / 2):
            return None
        return Column(name=name, categories=tuple(sorted(self.values)))


def survey_table(rows: Callable[[], Iterator[Row]], settings: Settings) -> Dataset:
    """`rows` starts a fresh reading; the table is never in memory as a whole."""
    preprocessing = _preprocessing(rows(), settings)
    digests, usable, faults = [], [], Counter[str]()
    for number, row in enumerate(rows()):
        try:
            digests.append(preprocessing.prepare(row).digest)
            usable.append(number)
        except FrameError as error:
            faults[f"{row.source}: {error}" if len(faults) < 3 else "others"] += 1
    if faults:
        log.warning("left out %d rows: %s", faults.total(), "; ".join(islice(faults, 3)))
    if len(set(digests)) == 1:
        raise TrainingError("all rows are identical: training needs different good samples")

    def load(indices: Sequence[int]) -> Iterator[Prepared]:
        wanted = {usable[index] for index in indices}
        found = {n: preprocessing.prepare(row) for n, row in enumerate(rows()) if n in wanted}
        return (found[usable[index]] for index in indices)

    most = settings.stored_frames(4 * preprocessing.shape[0])
    split = split_rows(len(usable), settings.data.held_out, most, settings.seed)
    return Dataset(preprocessing, split, digests, load, families=list(range(len(usable))))


def _preprocessing(rows: Iterator[Row], settings: Settings) -> RowPreprocessing:
    tallies: dict[str, _Tally] = {}
    for row in tqdm(rows, "reading", unit=" rows", disable=None):
        for name, cell in row.cells.items():
            if name not in tallies:
                tallies[name] = _Tally()
            tallies[name].add(cell, row.decimal_comma)
    ignored = respelt(settings.table.ignore_columns, tallies)
    _check_names(list(tallies), ignored, settings.table.header)
    candidates = {n: t.column(n) for n, t in tallies.items() if n and n not in ignored}
    if useless := [name for name, column in candidates.items() if column is None]:
        log.warning("left out the columns %s: empty, or identifiers of the row", useless)
    columns = tuple(column for column in candidates.values() if column)
    preprocessing = RowPreprocessing(
        columns=columns, names=tuple(tallies), header=settings.table.header
    )
    if preprocessing.shape[0] < 2:
        raise TrainingError("training needs at least two usable columns")
    log.info("using the columns %s", [column.name for column in columns])
    return preprocessing


def _check_names(names: list[str], ignored: list[str], header: bool) -> None:
    if unknown := [name for name in ignored if name not in names]:
        raise TrainingError(f"no column is named {unknown[0]!r}; the table has {names}")
    # Whole numbers are what NumPy files and pandas call unnamed columns.
    if header and any(_is_fraction(name) for name in names):
        raise TrainingError(f"the header {names} looks like data: if it is, add --no-header")


def _is_fraction(name: str) -> bool:
    try:
        parse_number(name)
    except ValueError:
        return False
    return not name.isdigit()
