"""The writer's hold on a record: its one connection, its pictures, and its cap."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...model.atomic import write_atomic
from .database import PICTURES, PassingError, RecordError, explained, open_for_writing

DEFAULT_CAP_MB = 10_000

_FOR_ROWS_BYTES = 100_000_000  # of the disk, which pictures leave free; a tenth of a small one
_NEARLY_ALL = 0.9
_ROWS_AT_ONCE = 50
_PAUSE_S = 0.002

_ADD_PICTURE = """INSERT INTO pictures
    VALUES (?1, ?2, ?3, ?4, ?5, EXISTS (SELECT 1 FROM marks WHERE verdict_key = ?1), ?6)"""


class Store:
    """Any thread may ask for a `transaction`. Only one adds pictures and trims."""

    def __init__(self, folder: Path, cap_bytes: int | None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._asked_cap_bytes = folder, cap_bytes
        self._turn, self._is_closed = threading.Lock(), False
        self._db: sqlite3.Connection | None = None
        self._owner = FileLock(folder / "record.lock", thread_local=False)
        try:
            self._owner.acquire(timeout=0)
        except Timeout:
            raise RecordError(f"another station records in {folder}: give each its own") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """The first that succeeds opens the file, so a station can start on a full disk."""
        with self._turn, explained(self._folder):
            if self._is_closed:
                raise RecordError("the record is closed")
            self._db = self._db or self._open()
            with self._db:
                yield self._db

    def _open(self) -> sqlite3.Connection:
        with open_for_writing(self._folder) as db:
            self._cap_bytes = self._remembered_cap(db)
            self._picture_bytes = int(db.execute("SELECT total(bytes) FROM pictures").fetchone()[0])
            self._clear_half_written(db)
        return db

    def _remembered_cap(self, db: sqlite3.Connection) -> int:
        """One start without --record-mb must not cut a large record down to the default."""
        stored = db.execute("SELECT value FROM settings WHERE name = 'cap_bytes'").fetchone()
        cap: int = self._asked_cap_bytes or (stored[0] if stored else DEFAULT_CAP_MB * 10**6)
        db.execute("REPLACE INTO settings VALUES ('cap_bytes', ?)", [cap])
        return cap

    def _clear_half_written(self, db: sqlite3.Connection) -> None:
        for (path,) in db.execute("SELECT path FROM pictures ORDER BY rowid DESC LIMIT 1"):
            for scratch in (self._folder / path).parent.glob(".*.tmp"):
                scratch.unlink()

    def add_picture(
        self, key: int, view: str, name: str, content: bytes, heat: bytes | None, worth: int
    ) -> bool:
        """False if the cap is taken up by what is worth more.

        The row comes before the file, so that a kill leaves no file that the cap does not count.
        """
        path = f"{PICTURES}/{name}"
        with self.transaction() as db:
            if len(content) > self._cap_bytes - _file_bytes(db):  # no use deleting others for it
                return False
            db.execute(_ADD_PICTURE, [key, view, path, len(content), worth, heat])
        self._picture_bytes += len(content)
        try:
            if is_kept := path not in self.trim(len(content)):
                self._write(self._folder / path, content)
        except (OSError, RecordError):
            self._delete_picture(key, view, path, len(content))
            raise
        return is_kept

    def _write(self, path: Path, content: bytes) -> None:
        if not self._disk_has_room(len(content)):
            raise PassingError(f"the disk of {self._folder} is full")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, content)

    def _disk_has_room(self, needed_bytes: int, reserves: int = 1) -> bool:
        disk = shutil.disk_usage(self._folder)
        return disk.free - needed_bytes >= reserves * min(_FOR_ROWS_BYTES, disk.total // 10)

    @property
    def disk_is_low(self) -> bool:
        """Already before it costs pictures, and for as long as it does."""
        return not self._disk_has_room(0, reserves=2)

    @property
    def rows_fill_the_cap(self) -> bool:
        """Nearly, so that a picture does not stay for long."""
        with self.transaction() as db:
            return _file_bytes(db) > _NEARLY_ALL * self._cap_bytes

    def trim(self, needed_bytes: int = 0) -> set[str]:
        """Delete what is worth least until the cap holds. Gives the deleted pictures' paths.

        A full disk may be another program's doing, and so takes only the pictures of passes.
        """
        deleted = set()
        while self._is_over_cap():
            if path := self._delete_least_picture("true"):
                deleted.add(path)
            elif not self._delete_oldest_rows():
                break
        while not self._disk_has_room(needed_bytes):
            if not (path := self._delete_least_picture("marked = 0 AND worth = 0")):
                break
            deleted.add(path)
        return deleted

    def _is_over_cap(self) -> bool:
        with self.transaction() as db:
            return _file_bytes(db) + self._picture_bytes > self._cap_bytes

    def _delete_least_picture(self, among: str) -> str | None:
        with self.transaction() as db:
            least = db.execute(
                f"SELECT verdict_key, view, path, bytes FROM pictures WHERE {among} "
                "ORDER BY marked, worth, verdict_key LIMIT 1"
            ).fetchone()
        if least:
            self._delete_picture(*least)
        return least[2] if least else None

    def _delete_picture(self, key: int, view: str, path: str, size: int) -> None:
        (self._folder / path).unlink(missing_ok=True)
        with suppress(OSError):  # it is not empty yet
            (self._folder / path).parent.rmdir()
        with self.transaction() as db:
            db.execute("DELETE FROM pictures WHERE verdict_key = ? AND view = ?", [key, view])
        self._picture_bytes -= size

    def _delete_oldest_rows(self) -> int:
        time.sleep(_PAUSE_S)  # lets new rows have their turn
        with self.transaction() as db:
            return db.execute(
                "DELETE FROM verdicts WHERE key < "
                "min((SELECT min(key) + ? FROM verdicts), (SELECT max(key) FROM verdicts))",
                [_ROWS_AT_ONCE],
            ).rowcount

    def close(self) -> None:
        """Without its journal, the file also opens for a user who cannot write to the folder."""
        with self._turn:
            self._is_closed = True
            if self._db:
                with suppress(sqlite3.Error):  # someone is reading it, or the disk is full
                    self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
                self._db.close()
        self._owner.release()


def _file_bytes(db: sqlite3.Connection) -> int:
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(db.execute(size).fetchone()[0])
