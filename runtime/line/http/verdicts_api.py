"""Single verdicts by HTTP, recent or recorded: finding them, their pictures, and marks."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any

import cv2
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel

from ...errors import FrameError
from ...inputs.decoding import encode_image
from ...verdicts import Verdict
from ..outputs.pictures import Picture
from ..record.database import RecordError
from ..record.query import Query as Search
from ..record.query import Truth
from ..record.reading import LineRecord
from .history import History
from .schemas import Json

PICTURE_PX = 960


class Mark(BaseModel, extra="forbid"):
    truth: Truth
    kind: str | None = None
    view: str | None = None


def jpeg(picture: Picture, **how: Any) -> bytes | None:
    """None for an array that is no image, which a user's own source may give."""
    try:
        return encode_image(picture.drawn(**how), ".jpg")
    except (FrameError, cv2.error):
        return None


def jpeg_answer(picture: Picture | None, **how: Any) -> Response:
    if not (content := picture and jpeg(picture, **how)):
        raise HTTPException(404, "this verdict has no such picture, or it is no longer kept")
    return Response(content, media_type="image/jpeg")


@contextmanager
def _refused_as(code: int) -> Iterator[None]:
    try:
        yield
    except RecordError as error:
        raise HTTPException(code, str(error)) from None


def _found(
    history: History, record: LineRecord | None, search: Search, limit: int
) -> list[dict[str, Any]]:
    """The newest first. The record has the older ones, and may not have the newest yet."""
    recent = (kept.fields for kept in history.all())
    found = {
        each["id"]: each
        for each in recent
        if search.part in (None, each["part"])
        and (not search.verdicts or each["verdict"] in search.verdicts)
    }
    if record:
        found |= {each["id"]: each for each in record.find(search, newest_first=True, limit=limit)}
    return sorted(found.values(), key=lambda v: (v["time"], v["number"]), reverse=True)[:limit]


def add_verdicts(routes: APIRouter, history: History, record: LineRecord | None) -> None:
    """The routes are not `async`, since the record and the drawing would hold up all others."""

    @routes.get("/verdicts")
    def find(
        part: str | None = None,
        verdict: Annotated[list[Verdict] | None, Query()] = None,
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    ) -> Response:
        """Recent and recorded verdicts, the newest first. `part` is a whole id."""
        search = Search((part or "").strip() or None, verdicts=tuple(verdict or ()))
        with _refused_as(503):
            return Json(_found(history, record, search, limit))

    @routes.get("/verdicts/{id}")
    def one(id: str) -> Response:
        """With its `mark`, if it is recorded."""
        kept = history.get(id)
        with suppress(RecordError) if kept else _refused_as(503):
            if recorded := record and record.get(id):
                return Json(recorded)
        if not kept:
            raise HTTPException(404, "this verdict is no longer kept")
        return Json(kept.fields)

    @routes.get("/verdicts/{id}/picture", response_class=Response)
    def picture(
        id: str,
        view: str | None = None,
        heat: bool = True,
        inspected: bool = False,
        size: Annotated[int, Query(ge=16)] = PICTURE_PX,
    ) -> Response:
        """A JPEG whose longer side is `size` at most. `inspected` draws the region and the mask."""
        kept = history.get(id)
        found = kept.picture(view) if kept else None
        if record and not found:
            with _refused_as(503):
                found = record.picture(id, view)
        return jpeg_answer(found, heat=heat, inspected=inspected, max_side=size)

    def marked(id: str, mark: Mark | None) -> Response:
        if not record:
            raise HTTPException(409, "marks need --record")
        with _refused_as(409):
            verdict = record.mark(id, **mark.model_dump()) if mark else record.unmark(id)
        history.note_mark(id, verdict["mark"])
        return Json(verdict)

    @routes.put("/verdicts/{id}/mark")
    def set_mark(id: str, mark: Mark) -> Response:
        """Say what the part really was. It changes nothing on the line."""
        return marked(id, mark)

    @routes.delete("/verdicts/{id}/mark")
    def remove_mark(id: str) -> Response:
        return marked(id, None)
