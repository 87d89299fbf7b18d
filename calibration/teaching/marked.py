"""The photos to teach that operators have marked in a station's record."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from runtime.inputs.photos import images_by_kind
from runtime.line.record.query import Query, Truth
from runtime.line.record.reading import LineRecord
from runtime.line.record.rows import Recorded
from runtime.verdicts import is_flagged

from ..errors import CalibrationError

ByKind = dict[str, list[Path]]

log = logging.getLogger("gpnd")


def marked_photos(folder: Path, model_id: str) -> dict[Truth, ByKind]:
    """The pictures of the views that this very model judged.

    A product's name is no proof: it is often just "model", whatever is being inspected.
    """
    record, left_out = LineRecord(folder), Counter[str]()
    photos: dict[Truth, ByKind] = {truth: defaultdict(list) for truth in get_args(Truth)}
    for mark, view in _marked_views(record):
        if view["model_id"] != model_id:
            left_out["another model judged them"] += 1
        elif view["verdict"] == "error":
            left_out["they could not be judged"] += 1
        elif file := record.file(view):
            photos[mark["truth"]][mark["kind"] or ""].append(file)
        else:
            left_out["the record does not have them any more"] += 1
    for cause, count in left_out.items():
        log.warning("left out %d marked pictures, since %s", count, cause)
    if not any(photos.values()):
        raise CalibrationError(f"{folder} has no marked picture to teach the model {model_id}")
    return photos


def _marked_views(record: LineRecord) -> Iterator[tuple[Recorded, Recorded]]:
    """The view that shows a defect, and those views of a good part that did not pass."""
    for verdict in record.find(Query(marks=get_args(Truth))):
        mark = verdict["mark"]
        for view in verdict["views"]:
            is_doubted = mark["truth"] == "good" and is_flagged(view["verdict"])
            if is_doubted or view["view"] == mark["view"]:
                yield mark, view


def joined(marked: ByKind, folders: Sequence[Path]) -> ByKind | None:
    """With the photos of these folders, or None if there are none at all."""
    photos = defaultdict(list, {kind: list(files) for kind, files in marked.items()})
    for folder in folders:
        for kind, files in images_by_kind(folder).items():
            photos[kind] += files
    return dict(photos) or None
