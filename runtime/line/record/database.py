"""The record's SQLite file: its schema, and how it is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...errors import GpndError

DATABASE, PICTURES = "record.sqlite", "pictures"
FORMAT = 1
QUARTER_MS = 900_000  # every time zone's hours begin on a quarter of an hour

_APPLICATION_ID = int.from_bytes(b"GPND")
_BUSY_S = 10
_PASSING = "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_SCHEMA = f"""
CREATE TABLE verdicts (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    time_ms INTEGER NOT NULL,
    part TEXT,
    product TEXT NOT NULL,
    verdict TEXT NOT NULL,
    file TEXT,
    details TEXT NOT NULL
);
CREATE INDEX by_time ON verdicts (verdict, time_ms);
CREATE INDEX by_part ON verdicts (part, verdict, time_ms) WHERE part IS NOT NULL;
CREATE INDEX by_file ON verdicts (file) WHERE file IS NOT NULL;

CREATE TABLE calibrations (
    key TEXT PRIMARY KEY,
    model_id TEXT NOT NULL,
    calibration TEXT NOT NULL,
    preprocessing TEXT NOT NULL,
    lessons TEXT NOT NULL
);

CREATE TABLE pictures (
    verdict_key INTEGER NOT NULL REFERENCES verdicts,
    view TEXT NOT NULL,
    path TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    worth INTEGER NOT NULL,
    marked INTEGER NOT NULL,
    heat BLOB,
    PRIMARY KEY (verdict_key, view)
);
CREATE INDEX by_worth ON pictures (marked, worth, verdict_key, bytes);

CREATE TABLE marks (
    verdict_key INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE,
    truth TEXT NOT NULL,
    kind TEXT,
    view TEXT,
    time_ms INTEGER NOT NULL
);

CREATE TABLE counts (
    quarter INTEGER NOT NULL,
    product TEXT NOT NULL,
    pass INTEGER NOT NULL,
    review INTEGER NOT NULL,
    reject INTEGER NOT NULL,
    error INTEGER NOT NULL,
    PRIMARY KEY (quarter, product)
) WITHOUT ROWID;
CREATE TRIGGER counting AFTER INSERT ON verdicts BEGIN
    INSERT INTO counts VALUES (
        new.time_ms / {QUARTER_MS}, new.product, new.verdict = 'pass', new.verdict = 'review',
        new.verdict = 'reject', new.verdict = 'error'
    ) ON CONFLICT (quarter, product) DO UPDATE SET
        pass = pass + excluded.pass, review = review + excluded.review,
        reject = reject + excluded.reject, error = error + excluded.error;
END;
CREATE TRIGGER uncounting AFTER DELETE ON verdicts BEGIN
    UPDATE counts SET
        pass = pass - (old.verdict = 'pass'), review = review - (old.verdict = 'review'),
        reject = reject - (old.verdict = 'reject'), error = error - (old.verdict = 'error')
    WHERE quarter = old.time_ms / {QUARTER_MS} AND product = old.product;
    DELETE FROM counts
    WHERE quarter = old.time_ms / {QUARTER_MS} AND pass + review + reject + error = 0;
END;

CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);

PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
"""


class RecordError(GpndError):
    """A record cannot be read or written, or has no such verdict."""


class PassingError(RecordError):
    """The disk is full or failing, or another program holds the file. That can pass."""


def in_ms(time: datetime) -> int:
    """Since 1970. A time with no zone is the machine's local time."""
    return (time.astimezone(UTC) - _EPOCH) // timedelta(milliseconds=1)


def from_ms(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time_ms)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """SQLite's errors name no file."""
    try:
        yield
    except sqlite3.Error as error:
        can_pass = getattr(error, "sqlite_errorname", "").startswith(_PASSING)
        raise (PassingError if can_pass else RecordError)(f"{folder / DATABASE}: {error}") from None


def _connect(folder: Path, mode: str) -> sqlite3.Connection:
    address = f"{(folder / DATABASE).absolute().as_uri()}?mode={mode}"
    address = address.replace("file://", "file:////", not address.startswith("file:///"))  # a share
    db = sqlite3.connect(address, _BUSY_S, check_same_thread=False, uri=True)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise RecordError(f"{path} is not a record of gpnd-runtime watch")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise RecordError(
            f"{path} has format {version}, newer than this version's {FORMAT}: upgrade gpnd"
        )


@contextmanager
def transaction(folder: Path) -> Iterator[sqlite3.Connection]:
    """On a connection of its own. Keep it short: the journal cannot be emptied meanwhile."""
    if not (folder / DATABASE).is_file():
        raise RecordError(f"there is no record in {folder}: watch --record makes one")
    with explained(folder), closing(_connect(folder, "rw")) as db, db:
        _check_format(db, folder / DATABASE)
        yield db


def open_for_writing(folder: Path) -> sqlite3.Connection:
    """It makes the record if there is none. A commit survives a kill, and waits for no disk."""
    with explained(folder):
        db = _connect(folder, "rwc")
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(f"PRAGMA auto_vacuum = FULL; BEGIN; {_SCHEMA} COMMIT;")
        _check_format(db, folder / DATABASE)
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA journal_size_limit = 4200000;"
        )
    return db
