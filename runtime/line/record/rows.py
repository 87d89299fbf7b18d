"""A verdict as a row, and back."""

import json
import sqlite3
from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from ...explain.text import printable
from ...inputs.image import ImagePreprocessing
from ...model.calibration import Calibration
from .database import in_ms

Recorded = dict[str, Any]  # as `LineVerdict.as_dict`


class Setup(NamedTuple):
    """The model and the calibration that judged a view."""

    calibration: Calibration
    preprocessing: ImagePreprocessing

    def as_row(self) -> tuple[str, ...]:
        """For the table `calibrations`. Its key comes first."""
        settings = self.calibration.current.model_dump_json(), self.preprocessing.model_dump_json()
        row = self.calibration.model_id, *settings, printable(self.calibration.taught.in_words)
        return sha256("".join(row).encode()).hexdigest()[:16], *row


def as_row(verdict: Recorded, file: str | None) -> dict[str, Any]:
    """For the table `verdicts`. What repeats the deciding view is left out."""
    worst = view_of(verdict)
    own = {k: v for k, v in verdict.items() if k == "view" or k not in worst or worst[k] != v}
    return {
        "id": verdict["id"],
        "time_ms": in_ms(datetime.fromisoformat(verdict["time"])),
        "part": verdict["part"],
        "product": printable(verdict["model"] or ""),
        "verdict": verdict["verdict"],
        "file": file,
        "details": json.dumps(own, separators=(",", ":")),
    }


def from_details(details: str, pictures: Mapping[str, str]) -> Recorded:
    """`pictures` has a path for each view whose picture is kept."""
    own: Recorded = json.loads(details)
    for view in own["views"]:
        view["picture"] = pictures.get(view["view"])
    return view_of(own) | own


def view_of(verdict: Recorded, name: str | None = None) -> Recorded:
    """With no name, the one that decided. Empty if there is no such view."""
    return next(
        (view for view in verdict["views"] if view["view"] == (name or verdict["view"])), {}
    )


def key_of(db: sqlite3.Connection, id: str) -> int | None:
    rows = db.execute("SELECT key FROM verdicts WHERE id = ?", [id]).fetchall()
    return rows[0][0] if rows else None
