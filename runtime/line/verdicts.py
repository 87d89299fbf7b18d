"""An outcome with its place on the line: its frame, its number and its trigger."""

from dataclasses import dataclass
from typing import Any

from ..explain.text import COLUMNS
from ..result import Fault, Result
from .shots import Shot

LINE_COLUMNS = (
    "frame",
    "time",
    "sequence",
    *COLUMNS,
    "age_ms",
    "dropped",
    "backlog",
    "number",
    "model",
)


@dataclass(frozen=True)
class LineVerdict:
    number: int  # counts verdicts from 1
    shot: Shot
    outcome: Result | Fault
    decided: float  # on the monotonic clock
    model: str | None
    sequence: int | None  # of the trigger that asked for it
    dropped: int  # frames of the source so far
    as_of: float  # when the newest frame was taken; the presence gate may pick an earlier one

    def as_dict(self) -> dict[str, Any]:
        age_ms = round(1e3 * (self.decided - self.shot.arrived), 3)
        return {
            "latency_ms": None,
            **self.outcome.as_dict(),
            "source": self.shot.source,
            "number": self.number,
            "frame": self.shot.number,
            "time": self.shot.time.isoformat(timespec="milliseconds"),
            "age_ms": age_ms,
            "sequence": self.sequence,
            "model": self.model,
            "dropped": self.dropped,
            "backlog": self.shot.backlog,
        }
