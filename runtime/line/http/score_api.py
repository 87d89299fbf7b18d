"""`serve`: an image or a row by HTTP, and its result back."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import monotonic
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from ...errors import FrameError
from ...frames import Frame
from ...info import describe
from ...inputs.decoding import encode_image
from ...inputs.image import of_images
from ...inputs.room import room_for
from ...prefetch import Budget, on_a_share
from ...result import Fault, Result
from ...scorer import Scorer
from ...verdicts import no_verdicts
from ..health.alarms import Alarms
from ..models import CalibrationWatch
from ..shots import Clock
from .connections import Uploads
from .schemas import Answer, Json
from .server import make_app

Render = Callable[[Result, Frame], Response]

MAX_BODY_BYTES = 128 * 2**20
MOST_WAITING = 8
_HUNG_S = 30
_OVERLOAD = "too many requests are waiting"
_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
            "application/json": {"schema": {"type": "object", "description": "A row by column."}},
        },
    }
}
_FAULTS: dict[int | str, dict[str, Any]] = {
    code: {"model": Answer, "description": text}
    for code, text in {413: "Too large.", 422: "It cannot be scored.", 503: "Overload."}.items()
}


class _Service:
    """Only `_work` runs off the server's own thread."""

    def __init__(self, scorer: Scorer, clock: Clock) -> None:
        self._scorer, self._clock = scorer, clock
        self._alarms, self._calibration = Alarms(), CalibrationWatch(scorer)
        self._uploads = Uploads(MAX_BODY_BYTES, MOST_WAITING * MAX_BODY_BYTES)
        self._workers = ThreadPoolExecutor(scorer.workers)
        self._cores = Budget(scorer.workers)
        self._counts = no_verdicts()
        self._waiting = 0
        self._began: list[float] = []  # for each frame that is being scored
        self._calibration.refresh(self._alarms)

    def status(self) -> dict[str, Any]:
        self._calibration.refresh(self._alarms)
        hung = any(self._clock() - began > _HUNG_S for began in self._began.copy())
        self._alarms.set("hung", f"one frame has taken over {_HUNG_S} seconds" if hung else None)
        self._alarms.set("overload", _OVERLOAD if self._waiting >= MOST_WAITING else None)
        alarms, scorer = self._alarms.active, self._scorer
        return {
            "healthy": not {"frames", "scorer", "hung", "overload"} & alarms.keys(),
            "alarms": alarms,
            "counts": self._counts,
            "model_id": scorer.model_id,
            "gamma": scorer.gamma,
            "provisional": scorer.threshold.provisional,
        }

    async def answer(self, request: Request, render: Render) -> Response:
        """A request joins the queue only when its body is here, so a stalled one blocks nobody."""
        try:
            body = await self._uploads.receive(request)
        except (TimeoutError, ClientDisconnect):
            return self._refusal(408, "the body did not arrive")
        if body is None:
            return self._refusal(413, f"the body is over {MAX_BODY_BYTES:,} bytes")
        if self._waiting >= MOST_WAITING:
            return self._refusal(503, _OVERLOAD)
        self._calibration.refresh(self._alarms)
        self._waiting += 1
        try:
            return await self._outcome(body, render)
        finally:
            self._waiting -= 1

    async def _outcome(self, body: bytes, render: Render) -> Response:
        try:
            job = self._workers.submit(self._work, body, render, alone=self._waiting == 1)
            result, response = await asyncio.wrap_future(job)
        except FrameError as error:
            self._alarms.note_frame(str(error))
            return self._refusal(422, str(error))
        except Exception as error:  # whatever it is, the client gets a verdict and /health shows it
            self._alarms.set("scorer", cause := str(error) or type(error).__name__)
            return self._refusal(500, cause)
        self._alarms.note_frame(None)
        self._alarms.set("scorer", None)
        self._counts[result.verdict] += 1
        return response

    def _work(self, body: bytes, render: Render, *, alone: bool) -> tuple[Result, Response]:
        """A request that came alone has all the cores, and any other has one share of them."""
        workers = self._cores.units
        with self._cores.taking(workers if alone else 1):
            self._began.append(began := self._clock())
            try:
                return on_a_share(1 if alone else workers, partial(self._judge, render), body)
            finally:
                self._began.remove(began)

    def _judge(self, render: Render, body: bytes) -> tuple[Result, Response]:
        frame = body if of_images(self._scorer.design.preprocessing) else _row(body)
        outcome = next(self._scorer.score_each([frame]))
        if isinstance(outcome, Fault):
            raise FrameError(outcome.error)
        return outcome, render(outcome, frame)

    def _refusal(self, code: int, cause: str) -> Response:
        self._counts["error"] += 1
        return Json(self._scorer.fault("<memory>", cause).as_dict(), code)


def _row(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise FrameError(f"expected a row as JSON: {error}") from None


def _picture(result: Result, frame: Frame) -> Response:
    with room_for(frame):
        picture = encode_image(result.overlay(frame), ".jpg")
    return Response(picture, headers={"X-Verdict": result.verdict}, media_type="image/jpeg")


def score_app(scorer: Scorer, token: str | None = None, clock: Clock = monotonic) -> FastAPI:
    routes, service = APIRouter(), _Service(scorer, clock)

    @routes.post("/score", response_model=Answer, responses=_FAULTS, openapi_extra=_BODY)
    async def score(request: Request) -> Response:
        """Judge the image file, or the JSON row, that is the request's body."""
        return await service.answer(request, lambda result, _: Json(result.as_dict()))

    @routes.post("/overlay", response_class=Response, responses=_FAULTS, openapi_extra=_BODY)
    async def overlay(request: Request) -> Response:
        """The image with its heat map, as JPEG. The X-Verdict header holds the verdict."""
        return await service.answer(request, _picture)

    @routes.get("/info")
    async def info() -> dict[str, Any]:
        """The model, its threshold and its provider."""
        return describe(scorer)

    return make_app(routes, service.status, token)
