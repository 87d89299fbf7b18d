"""Recorded pictures as files of their own, named as --rejects names them."""

from datetime import datetime
from pathlib import Path

from ...model.atomic import write_atomic
from ..outputs.pictures import file_stem, view_files
from .reading import LineRecord
from .rows import Recorded


def copy_pictures(record: LineRecord, verdict: Recorded, folder: Path) -> bool:
    """False if a view has no picture in the record."""
    folder.mkdir(parents=True, exist_ok=True)
    copied = [_copy(record, verdict, view, folder) for view in verdict["views"]]
    return all(copied)


def _copy(record: LineRecord, verdict: Recorded, view: Recorded, folder: Path) -> bool:
    if not (file := record.file(view)):
        return False
    try:
        original = file.suffix, file.read_bytes()
    except FileNotFoundError:  # the cap has just taken it
        return False
    time = datetime.fromisoformat(verdict["time"])
    stem = file_stem(time, verdict["frame"], view["view"], verdict["part"])
    picture = record.picture(verdict["id"], view["view"]) if view.get("regions") else None
    for name, content in view_files(view["verdict"], stem, original, picture):
        write_atomic(folder / name, content)
    return True
