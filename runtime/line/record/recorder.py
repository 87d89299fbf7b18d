"""The outputs that write a record. Rows have their own thread, so they wait for no picture."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...inputs.image import of_images
from ..models import Models
from ..outputs import Output
from ..outputs.parking import PictureOutput
from ..outputs.pictures import lossless, stored_heat
from ..parts import in_file_name
from ..verdicts import LineVerdict
from .database import PassingError, RecordError
from .rows import Recorded, Setup, as_row, key_of
from .store import Store

_ADD_ROW = """INSERT INTO verdicts (id, time_ms, part, product, verdict, file, details)
    VALUES (:id, :time_ms, :part, :product, :verdict, :file, :details)"""
# A file that could not be judged then, and can be now, is worth a second row.
_IS_KNOWN = """SELECT 1 FROM verdicts
    WHERE file = :file AND (verdict != 'error' OR :verdict = 'error')"""

_LOW_DISK = "the record's disk is full, or nearly so: make room on it, or pictures will be lost"
_NO_ROOM = "the record's cap leaves too little room for the pictures of rejects: raise --record-mb"

_Row = tuple[Recorded, dict[str, Setup], str | None]  # with each view's setup, and its file


class Recorder:
    """Add its `outputs` to the station that has these models, and close it after that station."""

    def __init__(self, folder: Path, models: Models, cap_bytes: int | None = None) -> None:
        self._store, self._models = Store(folder, cap_bytes), models
        self._known: dict[str, tuple[Setup, str]] = {}  # each view's latest, and its key
        self._rows = Output("record", self._add_row, self._row, 10_000)
        self._lacks_room = False  # for the latest picture that was not of a pass
        self._pictures = PictureOutput(
            "pictures", self._add_pictures, lambda _: True, 24, folder, is_minor=_has_passed
        )
        self.outputs: list[Output[Any]] = [self._rows, self._pictures]
        try:
            with self._store.transaction():  # opens it
                pass
        except PassingError as error:
            self._rows.trouble = str(error)
        except RecordError:
            self.close()
            raise

    def _row(self, verdict: LineVerdict) -> _Row:
        """On the loop's thread, where no changeover or calibration can have come in between."""
        return verdict.as_dict(), dict(self._setups(verdict)), verdict.shot.fingerprint

    def _setups(self, verdict: LineVerdict) -> Iterator[tuple[str, Setup]]:
        for view in verdict.views:
            if view.outcome.model_id:
                scorer = self._models.scorers[view.name]
                if images := of_images(scorer.design.preprocessing):
                    yield view.name, Setup(scorer.calibration, images)

    def _add_row(self, item: _Row) -> None:
        verdict, setups, file = item
        for view in verdict["views"]:
            setup = setups.get(view["view"])
            view["calibration"] = setup and self._key(view["view"], setup)
        row = as_row(verdict, file)
        with self._store.transaction() as db:
            if not (verdict["backlog"] and db.execute(_IS_KNOWN, row).fetchone()):
                db.execute(_ADD_ROW, row)

    def _key(self, view: str, setup: Setup) -> str:
        if view not in self._known or self._known[view][0].calibration is not setup.calibration:
            row = setup.as_row()
            with self._store.transaction() as db:
                db.execute("INSERT OR IGNORE INTO calibrations VALUES (?, ?, ?, ?, ?)", row)
            self._known[view] = setup, row[0]
        return self._known[view][1]

    def _add_pictures(self, verdict: LineVerdict) -> None:
        self._rows.catch_up()
        with self._store.transaction() as db:
            key = key_of(db, verdict.id)
        try:
            kept = list(self._add_views(key, verdict)) if key else []
            self._store.trim()
            if kept and not _has_passed(verdict):
                self._lacks_room = not all(kept)
                if self._lacks_room:
                    raise RecordError(_NO_ROOM)
        finally:
            self._pictures.concern = self._shortage()

    def _shortage(self) -> str | None:
        if self._store.disk_is_low:
            return _LOW_DISK
        return _NO_ROOM if self._lacks_room or self._store.rows_fill_the_cap else None

    def _add_views(self, key: int, verdict: LineVerdict) -> Iterator[bool]:
        worth = int(not _has_passed(verdict))
        for number, view in enumerate(verdict.views, 1):
            if encoded := lossless(view.shot):
                suffix, content = encoded
                name = f"{verdict.id}-{number}-{in_file_name(view.name)}{suffix}"
                path = f"{verdict.shot.time:%Y%m%dT%H}Z/{name}"
                yield self._store.add_picture(
                    key, view.name, path, content, stored_heat(view), worth
                )

    def close(self) -> None:
        self._store.close()


def _has_passed(verdict: LineVerdict) -> bool:
    return verdict.outcome.verdict == "pass"
