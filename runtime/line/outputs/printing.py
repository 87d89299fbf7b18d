"""Verdicts as lines of text, with their part and each of their views."""

from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from ...explain.text import COLUMNS, LineWriter, printable, table_line
from ..parts import in_spreadsheet

_COLUMNS = (
    "frame",
    "time",
    "sequence",
    *COLUMNS,
    "age_ms",
    "dropped",
    "backlog",
    "number",
    "model",
)
_OF_EACH_VIEW = ("verdict", "log_density", "gamma", "reason", "source", "model_id", "error")


class VerdictWriter(LineWriter):
    """For `LineVerdict.as_dict`. Several views get columns of their own, or lines in a table."""

    def __init__(
        self, stream: TextIO, format: str, views: Sequence[str], more: Sequence[str] = ()
    ) -> None:
        of_views = [f"{view}.{key}" for view in views for key in _OF_EACH_VIEW if len(views) > 1]
        super().__init__(stream, format, _COLUMNS, ("part", "id", "run", "view", *of_views, *more))

    def cells(self, record: Mapping[str, Any]) -> Mapping[str, Any]:
        of_views = {f"{v['view']}.{key}": v.get(key) for v in record["views"] for key in v}
        return {**record, **of_views, "part": record["part"] and in_spreadsheet(record["part"])}

    def text(self, record: Mapping[str, Any]) -> str:
        part = printable(f"  part {record['part']}") if record["part"] else ""
        if len(record["views"]) == 1:
            return table_line(record) + part
        views = (
            table_line(view | {"source": f"  {view['view']}: {view['source']}"})
            for view in record["views"]
        )
        heading = f"{record['verdict'].upper():33}  number {record['number']}{part}"
        return "\n".join((heading, *views))
