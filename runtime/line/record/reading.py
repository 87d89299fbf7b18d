"""Reading and marking a record."""

import json
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from ...errors import FrameError
from ...inputs.decoding import read_image
from ...inputs.image import ImagePreprocessing
from ..outputs.pictures import Picture, restored_heat
from . import marks
from .database import RecordError, in_ms, transaction
from .query import Query, Truth
from .rows import Recorded, from_details, key_of, view_of

_PAGE = 500  # rows that are read at a time, so that a slow reader keeps no hold on the file


class LineRecord:
    """It keeps nothing open, and so any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)

    def check(self) -> None:
        """Raise unless it is there, and in a format that can be opened."""
        with transaction(self.folder):
            pass

    def get(self, id: str) -> Recorded | None:
        with transaction(self.folder) as db:
            return _recorded(db, key) if (key := key_of(db, id)) else None

    def find(
        self, query: Query | None = None, *, newest_first: bool = False, limit: int | None = None
    ) -> Iterator[Recorded]:
        """In the order of their times."""
        return islice(
            self._found(query or Query(), newest_first, min(limit or _PAGE, _PAGE)), limit
        )

    def _found(self, query: Query, newest_first: bool, most: int) -> Iterator[Recorded]:
        after = None
        while True:
            with transaction(self.folder) as db:
                db.execute("BEGIN")  # or the cap could delete a row between the two steps
                places = query.places(db, after, newest_first, most)
                page = [_recorded(db, key) for _, key in places]
            yield from page
            if len(page) < most:
                return
            after = places[-1]

    def calibration(self, key: str) -> dict[str, Any]:
        """`model_id`, `calibration` and `preprocessing` as in the model, and `lessons` in words."""
        with transaction(self.folder) as db:
            db.row_factory = sqlite3.Row
            row = db.execute("SELECT * FROM calibrations WHERE key = ?", [key]).fetchone()
        if not row:
            raise RecordError(f"the record has no calibration {key!r}")
        return dict(row) | {key: json.loads(row[key]) for key in ("calibration", "preprocessing")}

    def file(self, view: Recorded) -> Path | None:
        """A recorded view's picture, or the bytes of its broken file, if they are kept."""
        path = self.folder / view["picture"] if view.get("picture") else None
        return path if path and path.is_file() else None

    def picture(self, id: str, view: str | None = None) -> Picture | None:
        """Of the deciding view, unless another is named. A broken file has none."""
        recorded = self.get(id)
        if not (file := self.file(shown := view_of(recorded, view) if recorded else {})):
            return None
        try:
            image = read_image(file)
        except FrameError:
            return None
        if not shown["calibration"]:
            return Picture(image)
        setup = self.calibration(shown["calibration"])
        preprocessing = ImagePreprocessing.model_validate(setup["preprocessing"])
        heat = self._heat(id, shown["view"])
        return Picture(image, preprocessing, restored_heat(heat, preprocessing) if heat else None)

    def _heat(self, id: str, view: str) -> bytes | None:
        with transaction(self.folder) as db:
            sql = "SELECT heat FROM pictures WHERE verdict_key = ? AND view = ?"
            row = db.execute(sql, [key_of(db, id), view]).fetchone()
        return row[0] if row else None

    def mark(
        self, id: str, truth: Truth, *, kind: str | None = None, view: str | None = None
    ) -> Recorded:
        """Say what the part really was, in the place of any earlier mark. Gives the verdict.

        A defect is taken to be in the deciding view. A pass of several views needs `view`.
        """
        with transaction(self.folder) as db:
            key = _key_to_change(db, id)
            kind, view = marks.checked_mark(_recorded(db, key), truth, kind, view)
            now_ms = in_ms(datetime.now(UTC))
            db.execute(
                "REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", [key, truth, kind, view, now_ms]
            )
            db.execute("UPDATE pictures SET marked = 1 WHERE verdict_key = ?", [key])
            return _recorded(db, key)

    def unmark(self, id: str) -> Recorded:
        with transaction(self.folder) as db:
            key = _key_to_change(db, id)
            db.execute("DELETE FROM marks WHERE verdict_key = ?", [key])
            db.execute("UPDATE pictures SET marked = 0 WHERE verdict_key = ?", [key])
            return _recorded(db, key)


def _key_to_change(db: sqlite3.Connection, id: str) -> int:
    db.execute("BEGIN IMMEDIATE")
    if not (key := key_of(db, id)):
        raise RecordError(f"the record has no verdict {id!r}")
    return key


def _recorded(db: sqlite3.Connection, key: int) -> Recorded:
    (details,) = db.execute("SELECT details FROM verdicts WHERE key = ?", [key]).fetchone()
    paths = db.execute("SELECT view, path FROM pictures WHERE verdict_key = ?", [key])
    verdict = from_details(details, dict(paths))
    sql = "SELECT truth, kind, view, time_ms FROM marks WHERE verdict_key = ?"
    mark = db.execute(sql, [key]).fetchone()
    return verdict | {"mark": mark and marks.as_dict(verdict["verdict"], *mark)}
