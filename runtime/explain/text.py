"""Outcomes as lines of text: a table for people, JSON lines or CSV for programs."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from ..verdicts import is_flagged

FORMATS = ("table", "jsonl", "csv")
COLUMNS = (
    "source",
    "verdict",
    "log_density",
    "gamma",
    "p_value",
    "latency_ms",
    "model_id",
    "error",
)
# As JSON, at the end of each CSV row:
_DETAILS = (
    "provisional",
    "terms",
    "regions",
    "columns",
    "parts",
    "reason",
    "review_gamma",
    "resembles",
)


def printable(text: str) -> str:
    """Line breaks, terminal codes and undecodable bytes in a name, spelt out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def is_unicode(text: str) -> bool:
    """False if it came from bytes that are not UTF-8, as a name or an argument can."""
    return not any("\ud800" <= character <= "\udfff" for character in text)


def _csv_cell(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    if isinstance(value, bool | dict | list):
        value = json.dumps(value)
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def table_line(record: Mapping[str, Any]) -> str:
    source = (
        f"{record['source']}, frame {record['frame']}" if "frame" in record else record["source"]
    )
    if record["verdict"] == "error":
        return printable(f"{'error':7} {'':12} {'':12}  {source}: {record['error']}")
    causes = record.get("columns") or ([record["reason"]] if record.get("regions") else [])
    if kind := record.get("resembles"):
        causes = [*causes, f"resembles {kind}"]
    why = f"  ({', '.join(causes)})" if is_flagged(record["verdict"]) and causes else ""
    return judged_line(record["verdict"], record["log_density"], record["gamma"], f"{source}{why}")


def judged_line(verdict: str, log_density: float, gamma: float, what: str) -> str:
    return "%-7s %12.2f %12.2f  %s" % (verdict, log_density, gamma, printable(what))  # noqa: UP031


class LineWriter:
    """Writes the header at once, and flushes each line, so that a reader never waits."""

    def __init__(
        self,
        stream: TextIO,
        format: str,
        columns: Sequence[str] = COLUMNS,
        last_columns: Sequence[str] = (),
    ) -> None:
        self._stream, self.format = stream, format
        self._columns = (*columns, *_DETAILS, *last_columns)
        if format == "csv":
            stream.write(",".join(self._columns) + "\n")
        elif format == "table":
            stream.write(f"{'verdict':7} {'log_density':>12} {'gamma':>12}  source\n")

    def write(self, record: Mapping[str, Any]) -> None:
        self.write_lines([self.line(record)])

    def write_lines(self, lines: Iterable[str]) -> None:
        self._stream.write("\n".join(lines) + "\n")
        self._stream.flush()

    def line(self, record: Mapping[str, Any]) -> str:
        if self.format != "csv":
            return json.dumps(record) if self.format == "jsonl" else self.text(record)
        cells, line = self.cells(record), io.StringIO()
        writer = csv.writer(line, lineterminator="", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(_csv_cell(cells.get(column)) for column in self._columns)
        return line.getvalue()

    def cells(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        return record

    def text(self, record: Mapping[str, Any]) -> str:
        return table_line(record)
