"""`serve`: an image or a row by HTTP, and its result back."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from ..errors import FrameError, GpndError
from ..frames import Frame
from ..images import encode_image
from ..info import describe
from ..result import Fault, Result
from ..scorer import Scorer
from .alarms import Alarms
from .models import CalibrationWatch
from .schemas import Answer
from .web import make_app

MAX_BODY_BYTES = 128 * 2**20
MOST_WAITING = 8
_BODY_TIMEOUT_S = 30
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
    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._waiting = scorer, 0
        self._alarms, self._calibration = Alarms(), CalibrationWatch(scorer)
        self._worker = ThreadPoolExecutor(1)  # onnxruntime already uses every core
        self._counts = Counter({"pass": 0, "reject": 0, "error": 0})

    def status(self) -> dict[str, Any]:
        model = {"model_id": self._scorer.model_id, "gamma": self._scorer.gamma}
        return {"healthy": True, "alarms": self._alarms.active, "counts": self._counts, **model}

    async def answer(
        self, request: Request, render: Callable[[Result, Frame], Response]
    ) -> Response:
        if self._waiting >= MOST_WAITING:
            return self._refusal(503, "too many requests are waiting")
        self._waiting += 1
        try:
            if (body := await asyncio.wait_for(_body(request), _BODY_TIMEOUT_S)) is None:
                return self._refusal(413, f"the body is over {MAX_BODY_BYTES:,} bytes")
            return await asyncio.wrap_future(self._worker.submit(self._judge, body, render))
        except (TimeoutError, ClientDisconnect):
            return self._refusal(408, "the body did not arrive")
        except GpndError as error:
            return self._refusal(422 if isinstance(error, FrameError) else 500, str(error))
        finally:
            self._waiting -= 1

    def _judge(self, body: bytes, render: Callable[[Result, Frame], Response]) -> Response:
        self._calibration.refresh(self._alarms)
        frame: Frame = body
        if self._scorer.design.kind == "vector":
            try:
                frame = json.loads(body)
            except (ValueError, RecursionError) as error:
                raise FrameError(f"expected a row as JSON: {error}") from None
        outcome = next(self._scorer.score_each([frame]))
        if isinstance(outcome, Fault):
            raise FrameError(outcome.error)
        response = render(outcome, frame)
        self._counts[outcome.verdict] += 1
        return response

    def _refusal(self, code: int, cause: str) -> Response:
        self._counts["error"] += 1
        return JSONResponse(self._scorer.fault("<memory>", cause).as_dict(), code)


async def _body(request: Request) -> bytes | None:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def _picture(result: Result, frame: Frame) -> Response:
    picture = encode_image(result.overlay(frame), ".jpg")
    return Response(picture, headers={"X-Verdict": result.verdict}, media_type="image/jpeg")


def score_app(scorer: Scorer, token: str | None = None) -> FastAPI:
    routes, service = APIRouter(), _Service(scorer)

    @routes.post("/score", response_model=Answer, responses=_FAULTS, openapi_extra=_BODY)
    async def score(request: Request) -> Response:
        """Judge the image file, or the JSON row, that is the request's body."""
        return await service.answer(request, lambda result, _: JSONResponse(result.as_dict()))

    @routes.post("/overlay", response_class=Response, responses=_FAULTS, openapi_extra=_BODY)
    async def overlay(request: Request) -> Response:
        """The image with its heat map, as JPEG. The X-Verdict header holds the verdict."""
        return await service.answer(request, _picture)

    @routes.get("/info")
    async def info() -> dict[str, Any]:
        """The model, its threshold and its provider."""
        return describe(scorer)

    return make_app(routes, service.status, token)
