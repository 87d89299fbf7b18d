"""A part's verdict: the outcome of each view, and its place on the line."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from ..result import Fault, Result
from .shots import Shot

ONLY_VIEW = "main"  # the view's name in a station that names none
_BEST_TO_WORST = ("pass", "review", "reject", "error")


def new_run_id() -> str:
    """It sorts by the time of the start, and differs between stations that start together."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S}Z-{secrets.token_hex(4)}"


def by_view(causes: Mapping[str, str | None]) -> str | None:
    """One text for what is wrong with any of the views. It names them if there are several."""
    named = (f"{view}: {c}" if len(causes) > 1 else c for view, c in causes.items() if c)
    return "; ".join(named) or None


@dataclass(frozen=True)
class ViewVerdict:
    name: str
    shot: Shot
    outcome: Result | Fault

    @property
    def error(self) -> str | None:
        return self.outcome.error if isinstance(self.outcome, Fault) else None

    def as_dict(self) -> dict[str, Any]:
        return {
            "latency_ms": None,
            **self.outcome.as_dict(),
            "source": self.shot.source,
            "view": self.name,
            "frame": self.shot.number,
            "frame_id": self.shot.frame_id,
            "camera_time_s": self.shot.camera_time_s,
            "time": self.shot.time.isoformat(timespec="milliseconds"),
        }


@dataclass(frozen=True)
class LineVerdict:
    """Its verdict is that of its worst view, and so are its `shot` and its `outcome`."""

    run: str  # names one start of a station
    number: int  # counts the run's verdicts from 1
    views: tuple[ViewVerdict, ...]  # all of the station's, in its order
    decided: float  # on the monotonic clock
    model: str | None  # the product's name
    sequence: int | None  # of the trigger that asked for it
    part: str | None  # the part's id
    dropped: int  # frames of the sources so far
    as_of: float  # when the newest frame was taken; the presence gate may pick an earlier one

    @property
    def id(self) -> str:
        """No other verdict has it, of any run or station."""
        return f"{self.run}-{self.number}"

    @property
    def worst(self) -> ViewVerdict:
        """The first of those with the worst verdict. Scores of two models do not compare."""
        return max(self.views, key=lambda view: _BEST_TO_WORST.index(view.outcome.verdict))

    @property
    def shot(self) -> Shot:
        return self.worst.shot

    @property
    def outcome(self) -> Result | Fault:
        return self.worst.outcome

    @property
    def nbytes(self) -> int:
        """Of its frames. Views of one camera share theirs."""
        return sum(
            {
                id(view.shot.content or view.shot.image): view.shot.nbytes for view in self.views
            }.values()
        )

    def packed(self) -> "LineVerdict":
        """For keeping, with its shots packed."""
        shots = [view.shot.packed() for view in self.views]
        if not any(shot.is_packed for shot in shots):
            return self
        views = (replace(view, shot=shot) for view, shot in zip(self.views, shots, strict=True))
        return replace(self, views=tuple(views))

    @property
    def error(self) -> str | None:
        return by_view({view.name: view.error for view in self.views})

    def as_dict(self) -> dict[str, Any]:
        first_arrived = min(view.shot.arrived for view in self.views)
        return {
            **self.worst.as_dict(),
            **({"error": self.error} if self.error else {}),
            "id": self.id,
            "run": self.run,
            "number": self.number,
            "age_ms": round(1e3 * (self.decided - first_arrived), 3),
            "sequence": self.sequence,
            "part": self.part,
            "model": self.model,
            "dropped": self.dropped,
            "backlog": self.shot.backlog,
            "views": [view.as_dict() for view in self.views],
        }
