"""`watch` by HTTP: results, overlays, triggers, changeovers, and the live page that uses them."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Query, Response

from ..health.advice import advice_on
from ..station import Station
from .history import History
from .pages import add_page
from .schemas import LineAnswer, spelt_out
from .server import make_app
from .state import add_state
from .verdicts_api import PICTURE_PX, add_verdicts, jpeg_answer

_OF_THE_LATEST = ("log_density", "latency_ms")


def watch_app(station: Station, token: str | None = None) -> FastAPI:
    """Adds its own output to the station."""
    routes, history = APIRouter(), History(station.models)
    station.outputs.append(history.output())

    @routes.get("/results", response_model=list[LineAnswer])
    async def results(after: int = 0) -> list[dict[str, Any]]:
        """Of the last 1,000 verdicts, those whose number is above `after`."""
        return [kept.fields for kept in history.recent.copy() if kept.fields["number"] > after]

    @routes.get("/rejects", response_model=list[LineAnswer])
    async def rejects() -> list[dict[str, Any]]:
        """The last 8 rejects and reviews."""
        return [kept.fields for kept in history.rejects.copy()]

    @routes.get("/overlay", response_class=Response)
    def overlay(number: int | None = None, heat: bool = True, view: str | None = None) -> Response:
        """The JPEG of the latest verdict, or of a recent one.

        It shows the worst view, unless `view` names another.
        """
        kept = history.latest if number is None else history.get(f"{station.run}-{number}")
        if not kept:
            raise HTTPException(404, "there is no such verdict, or it is no longer kept")
        answer = jpeg_answer(kept.picture(view), heat=heat, max_side=PICTURE_PX)
        answer.headers["X-Verdict"] = kept.fields["verdict"]
        answer.headers["X-Number"] = str(kept.fields["number"])
        return answer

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
        name = next((own for own in station.models.names if spelt_out(own) == name), name)
        station.models.select(name, reload=True)
        if name not in station.models.names:
            raise HTTPException(404, f"no model is named {name!r}, so none is active now")

    def status() -> dict[str, Any]:
        latest = station.latest.as_dict() if station.latest else {}
        now = station.status()
        for view, judged in zip(now["views"], latest.get("views", ()), strict=False):
            view |= {key: judged[key] for key in _OF_THE_LATEST}
        now["advice"] = {name: advice_on(name)._asdict() for name in now["alarms"]}
        return now | {key: now["views"][0].get(key) for key in _OF_THE_LATEST}

    add_state(routes, station, history)
    add_verdicts(routes, history, station.record)
    app = make_app(routes, status, token)
    add_page(app, "live.html")
    return app
