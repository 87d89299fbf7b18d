"""`watch` by HTTP: results, overlays, triggers, changeovers, and the live page that uses them."""

import asyncio
from collections import deque
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Response
from fastapi.responses import HTMLResponse

from ...inputs.decoding import encode_image
from ...inputs.resizing import displayable
from ...result import Result
from ...verdicts import is_flagged
from ..outputs import Output
from ..station import Station
from ..verdicts import LineVerdict
from .schemas import LineAnswer
from .server import make_app

_RECORDS, _RECENT_PICTURES, _REJECT_PICTURES = 1000, 4, 8
_PICTURE_PX = 960
_OF_THE_LATEST = ("log_density", "latency_ms")


class History:
    """Recent verdicts. Pictures are drawn only when someone asks for them."""

    def __init__(self) -> None:
        self.records = deque[dict[str, Any]](maxlen=_RECORDS)
        self.recent = deque[LineVerdict](maxlen=_RECENT_PICTURES)
        self.rejects = deque[LineVerdict](maxlen=_REJECT_PICTURES)

    def add(self, verdict: LineVerdict) -> None:
        self.recent.append(verdict)
        if is_flagged(verdict.outcome.verdict):
            self.rejects.append(verdict)
        self.records.append(verdict.as_dict())

    def picture(self, number: int | None, name: str | None, heat: bool) -> Response:
        kept = (*self.rejects.copy(), *self.recent.copy())
        verdict = next((v for v in reversed(kept) if number in (None, v.number)), None)
        views = {view.name: view for view in verdict.views} if verdict else {}
        view = verdict and views.get(name or verdict.worst.name)
        if not (verdict and view) or (image := view.shot.image) is None:
            raise HTTPException(404, "this verdict has no such picture, or it is no longer kept")
        if heat and isinstance(view.outcome, Result):
            image = view.outcome.overlay(image, max_side=_PICTURE_PX)
        headers = {"X-Verdict": verdict.outcome.verdict, "X-Number": str(verdict.number)}
        return Response(encode_image(displayable(image), ".jpg"), 200, headers, "image/jpeg")


def watch_app(station: Station, token: str | None = None) -> FastAPI:
    """Adds its own output to the station."""
    routes, history = APIRouter(), History()
    station.outputs.append(Output("http", history.add, lambda verdict: verdict, capacity=16))

    @routes.get("/results", response_model=list[LineAnswer])
    async def results(after: int = 0) -> list[dict[str, Any]]:
        """Of the last 1,000 verdicts, those whose number is above `after`."""
        return [record for record in history.records.copy() if record["number"] > after]

    @routes.get("/rejects", response_model=list[LineAnswer])
    async def rejects() -> list[dict[str, Any]]:
        """The last 8 rejects and reviews."""
        return [verdict.as_dict() for verdict in history.rejects.copy()]

    @routes.get("/overlay", response_class=Response)
    def overlay(number: int | None = None, heat: bool = True, view: str | None = None) -> Response:
        """The JPEG of the latest verdict, or of one of the last 4 verdicts or 8 rejects.

        It shows the worst view, unless `view` names another.
        """
        return history.picture(number, view, heat)

    @routes.post("/trigger", response_model=LineAnswer)
    async def trigger(
        sequence: Annotated[int | None, Query(ge=0)] = None, part: str | None = None
    ) -> dict[str, Any]:
        """Judge the next frame, and answer with its verdict. `part` is the part's id."""
        if not station.triggers:
            raise HTTPException(409, "triggers need --pick trigger")
        answer = asyncio.wrap_future(station.triggers.fire(sequence, part=part).answer)
        try:
            return (await asyncio.wait_for(answer, station.triggers.patience_s)).as_dict()
        except TimeoutError:
            raise HTTPException(503, "the verdict missed its deadline") from None

    @routes.put("/model", status_code=202)
    async def model(name: str) -> None:
        """Load it from disk, even if it is active. Until then every verdict is an error."""
        station.models.select(name, reload=True)
        if name not in station.models.names:
            raise HTTPException(404, f"no model is named {name!r}, so none is active now")

    def status() -> dict[str, Any]:
        latest = station.latest.as_dict() if station.latest else {}
        now = station.status()
        for view, judged in zip(now["views"], latest.get("views", ()), strict=False):
            view |= {key: judged[key] for key in _OF_THE_LATEST}
        return now | {key: now["views"][0].get(key) for key in _OF_THE_LATEST}

    app = make_app(routes, status, token)
    page = files(__package__).joinpath("page.html").read_text("utf-8")
    app.get("/", include_in_schema=False)(lambda: HTMLResponse(page))  # it holds no data
    return app
