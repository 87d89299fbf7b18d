"""What the HTTP answers hold, and how they are written."""

from typing import Any

from fastapi.responses import JSONResponse
from pydantic import BaseModel, model_validator

from ...explain.heatmap import Region
from ...verdicts import Verdict


def spelt_out(value: Any) -> Any:
    """A file name may hold bytes that are not UTF-8, and JSON cannot."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {spelt_out(key): spelt_out(each) for key, each in value.items()}
    return [spelt_out(each) for each in value] if isinstance(value, list | tuple) else value


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return super().render(spelt_out(content))


class Answer(BaseModel):
    source: str
    verdict: Verdict
    log_density: float | None
    gamma: float | None
    model_id: str | None
    error: str | None = None
    review_gamma: float | None = None
    provisional: bool | None = None
    p_value: float | None = None
    terms: dict[str, float] | None = None
    parts: dict[str, float] | None = None
    reason: str | None = None
    resembles: str | None = None
    regions: list[Region] | None = None
    columns: dict[str, float] | None = None
    latency_ms: float | None = None

    _spell_out = model_validator(mode="before")(spelt_out)


class ViewAnswer(Answer):
    view: str
    frame: int
    time: str
    frame_id: int | None
    camera_time_s: float | None


class LineAnswer(ViewAnswer):
    """The part's verdict, with the fields of its worst view."""

    id: str
    run: str
    number: int
    age_ms: float
    sequence: int | None
    part: str | None
    model: str | None
    dropped: int
    backlog: bool
    views: list[ViewAnswer]
