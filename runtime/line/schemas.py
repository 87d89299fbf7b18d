"""What the HTTP answers hold, for the OpenAPI description."""

from typing import Literal

from pydantic import BaseModel

from ..heatmap import Region


class Answer(BaseModel):
    source: str
    verdict: Literal["pass", "reject", "error"]
    log_density: float | None
    gamma: float | None
    model_id: str | None
    error: str | None = None
    provisional: bool | None = None
    p_value: float | None = None
    terms: dict[str, float] | None = None
    regions: list[Region] | None = None
    columns: dict[str, float] | None = None
    latency_ms: float | None = None


class LineAnswer(Answer):
    number: int
    frame: int
    time: str
    age_ms: float
    sequence: int | None
    model: str | None
    dropped: int
    backlog: bool
