"""Rows out of CSV and NumPy files."""

import csv
import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, starmap
from pathlib import Path
from typing import TextIO

import numpy as np

from ...arrays import Array
from ...errors import FrameError
from ...frames import Row
from ..listing import find_files
from .lines import Line, Table
from .numerals import shows_decimal_comma

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".npy", ".npz")
_DELIMITERS = "\t;,|"
_HEAD_LINES = 60
_LONGEST_LINE = 2**24  # characters
_NULS = re.compile("\0+")  # a logger's unused space, or what a power cut left


def numbered_names(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(number) for number in range(1, count + 1)]


def respelt(names: Sequence[str], known: Collection[str]) -> list[str]:
    """`names`, spelt as in `known` wherever letter case is the only difference, and no doubt."""
    missing = set(known).difference(names)
    if not missing:
        return list(names)
    candidates = Counter(_folded(name) for name in missing)
    spelling = {_folded(name): name for name in missing if candidates[_folded(name)] == 1}
    return [name if name in known else spelling.get(_folded(name), name) for name in names]


def _folded(name: str) -> str:
    return composed(name.casefold())


def composed(text: str) -> str:
    """Some systems store ö as an o and a mark."""
    return unicodedata.normalize("NFC", text)


def find_tables(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = find_files(path, lambda name: name.lower().endswith(TABLE_SUFFIXES))
    if not found:
        raise FrameError(f"no tables in {path}: expected {', '.join(TABLE_SUFFIXES)}")
    return found


def read_rows(path: Path, *, header: bool = True, names: Collection[str] = ()) -> Iterator[Row]:
    """Stream the rows of a table or a folder of them. Known `names` help to find the header."""
    return starmap(Table.row, read_lines(path, header=header, names=names))


def read_lines(path: Path, *, header: bool = True, names: Collection[str] = ()) -> Iterator[Line]:
    spelling = names
    for table in find_tables(path):
        try:
            is_numpy = table.suffix.lower() in (".npy", ".npz")
            rows = (
                _array_lines(_load_array(table), str(table))
                if is_numpy
                else _text_lines(table, header, names, spelling)
            )
            if (first := next(rows, None)) is None:
                raise FrameError("the table has no rows")
            spelling = spelling or list(Table.row(*first).cells)
            yield first
            yield from rows
        except UnicodeDecodeError:
            raise FrameError(f"{table} is not UTF-8 text: save it as CSV UTF-8") from None
        except csv.Error as error:
            raise FrameError(
                f"{table} has a stray quotation mark, or is not CSV ({error})"
            ) from None
        except (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile) as error:
            raise FrameError(f"{table}: {getattr(error, 'strerror', None) or error}") from None


def _load_array(path: Path) -> Array:
    table = np.load(path, mmap_mode="r")
    if not isinstance(table, np.ndarray):
        if "X" not in table and len(table) != 1:
            raise FrameError(f"expected one array, or one named X, got {list(table)}")
        table = table["X" if "X" in table else next(iter(table))]
    return np.asarray(table)


def array_rows(table: Array, source: str) -> Iterator[Row]:
    """Columns are named by the array's fields, or else by their numbers from 1."""
    return starmap(Table.row, _array_lines(table, source))


def _array_lines(table: Array, source: str) -> Iterator[Line]:
    if table.ndim != (1 if table.dtype.names else 2):
        raise FrameError(f"expected rows and columns, got shape {table.shape}")
    shared = Table(source, table.dtype.names or numbered_names(table.shape[1]))
    for number, values in enumerate(table, 1):
        yield shared, number, values.tolist()


def _text_lines(
    path: Path, header: bool, known: Collection[str], spelling: Collection[str]
) -> Iterator[Line]:
    stream = gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")
    with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as file:
        head = list(islice(_lines(file), _HEAD_LINES))
        delimiter = max(_DELIMITERS, key=lambda d: _width_and_support(head, d)[1])
        width = _width_and_support(head, delimiter)[0]
        first_cells = chain.from_iterable(csv.reader(head, delimiter=delimiter))
        decimal_comma = any(map(shows_decimal_comma, first_cells))
        file.seek(0)
        reader = csv.reader(
            _lines(file), delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True
        )
        lines = (cells for cells in reader if "".join(cells).strip())
        names = _header(lines, width, known, spelling) if header else numbered_names(width)
        table = Table(str(path), names, delimiter, decimal_comma)
        for cells in lines:
            yield table, reader.line_num, cells


def _lines(file: TextIO) -> Iterator[str]:
    """In bounded memory. NULs after the last line are padding; within a line, one is kept."""
    return chain.from_iterable(_stretches(file))


def _stretches(file: TextIO) -> Iterator[list[str]]:
    """Some lines at a time. The last is held back, as it may go on in the next piece."""
    last = ""
    while piece := file.read(max(io.DEFAULT_BUFFER_SIZE, len(last))):
        if has_nuls := "\0" in (text := last + piece):
            text = _NULS.sub("\0", text)
        *lines, last = io.StringIO(text, newline="")
        if max(map(len, (*lines, last))) > _LONGEST_LINE:
            raise FrameError(f"a line has over {_LONGEST_LINE:,} characters: this is no table")
        yield [line if line.strip("\0\r\n") else "\n" for line in lines] if has_nuls else lines
    if last.strip("\0\r\n"):
        yield [last]


def _width_and_support(head: list[str], delimiter: str) -> tuple[int, int]:
    """The usual number of cells under this delimiter, and how many lines split into that many."""
    widths = Counter(len(cells) for cells in csv.reader(head, delimiter=delimiter) if cells)
    return max(((w, n) for w, n in widths.items() if w > 1), key=lambda e: e[::-1], default=(1, 0))


def _header(
    lines: Iterator[list[str]], width: int, known: Collection[str], spelling: Collection[str]
) -> list[str]:
    """The first line that names most known columns or, with none known, most of the table's."""
    for cells in islice(lines, _HEAD_LINES):
        names = respelt([cell.strip() for cell in cells], spelling)
        named = [name for name in names if name]
        if known:
            if 2 * len(set(known).intersection(named)) <= len(known):
                continue
        elif len(named) < 2 or 3 * len(named) < 2 * width:
            continue  # a title
        if repeated := [name for name, count in Counter(named).items() if count > 1]:
            raise FrameError(
                f"the header names {repeated[0]!r} twice: rename one or, if the table has no "
                "header, train with --no-header"
            )
        return names
    raise FrameError("found no header" + (f" with the columns {list(known)}" if known else ""))
