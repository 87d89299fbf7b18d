"""Recorded verdicts and their counts as text."""

import csv
import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TextIO

from ...explain.text import printable
from ..outputs.printing import VerdictWriter
from ..parts import in_spreadsheet
from .counting import COUNTED
from .reading import LineRecord

_OF_A_MARK = ("truth", "kind", "view", "time", "wrong")
_COLUMNS = (
    "calibration",
    "calibration_method",
    "calibration_date",
    "picture",
    *(f"mark_{key}" for key in _OF_A_MARK),
    "views",
)


class RecordedWriter(VerdictWriter):
    """As `watch` prints a verdict, with its calibration, its picture and its mark."""

    def __init__(self, stream: TextIO, format: str, record: LineRecord) -> None:
        super().__init__(stream, format, (), _COLUMNS)
        self._calibration = cache(record.calibration)

    def write(self, record: Mapping[str, Any]) -> None:
        views = [view | self._calibrated(view) for view in record["views"]]
        super().write({**record, **self._calibrated(record), "views": views})

    def _calibrated(self, view: Mapping[str, Any]) -> dict[str, Any]:
        known = self._calibration(view["calibration"])["calibration"] if view["calibration"] else {}
        return {f"calibration_{key}": known.get(key) for key in ("method", "date")}

    def cells(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        cells = dict(super().cells(record))
        cells["views"] = record["views"] if len(record["views"]) > 1 else None
        cells |= {f"mark_{key}": value for key, value in (record["mark"] or {}).items()}
        names = ("model", "view", "mark_kind", "mark_view")
        return cells | {key: in_spreadsheet(cells[key]) for key in names if cells.get(key)}

    def text(self, record: Mapping[str, Any]) -> str:
        first, *views = super().text(record).split("\n")
        time = datetime.fromisoformat(record["time"]).astimezone().isoformat(" ", "seconds")
        notes = [f"at {time}", record["model"] and f"product {record['model']}", _marked(record)]
        return "\n".join((printable("  ".join(filter(None, [first, *notes]))), *views))


def _marked(record: Mapping[str, Any]) -> str | None:
    if not (mark := record["mark"]):
        return None
    place = f" in {mark['view']}" if mark["view"] and len(record["views"]) > 1 else ""
    return f"marked {mark['truth']}{place}" + (f": {mark['kind']}" if mark["kind"] else "")


def write_counts(
    stream: TextIO, format: str, by: Sequence[str], entries: Sequence[Mapping[str, Any]]
) -> None:
    columns = [*by, *COUNTED]
    if format == "jsonl":
        stream.writelines(json.dumps(entry) + "\n" for entry in entries)
    elif format == "csv":
        stream.write(",".join(columns) + "\n")
        writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_cell(key, entry[key]) for key in columns] for entry in entries)
    else:
        rows = [columns, *([_shown(entry[key]) for key in columns] for entry in entries)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        line = "  ".join(f"{{:{'<' if n < len(by) else '>'}{w}}}" for n, w in enumerate(widths))
        stream.writelines(line.format(*row) + "\n" for row in rows)


def _cell(key: str, value: Any) -> object:
    return in_spreadsheet(value) if key == "product" and value else value


def _shown(value: object) -> str:
    return f"{value:.2%}" if isinstance(value, float) else "(none)" if value is None else str(value)
