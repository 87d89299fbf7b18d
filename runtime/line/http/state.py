"""All that the live page shows, as one answer that is sent as soon as anything changes.

It is an answer that waits, and not a stream: a stream would queue old states for a tablet that
is slow or asleep, which would then show them as new.
"""

import asyncio
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response

from ..health.advice import advice_on
from ..station import Station
from ..verdicts import LineVerdict
from .history import History, Kept
from .schemas import Json
from .verdicts_api import PICTURE_PX, jpeg

_LONGEST_WAIT_S, _LOOK_S = 1, 0.02
_DATA_URL = "data:image/jpeg;base64,"
_TREND, _NOT_PASSED = 100, 8
_STOPPING = ("hung", "source", "model", "picking", "frames")  # the likelier cause first
_SHOWN_AS_IS = ("run", "source", "models", "model", "dropped")


@dataclass(frozen=True)
class _Moment:
    status: dict[str, Any]
    condition: str  # inspecting, changeover or fault
    verdict: LineVerdict | None  # the one that holds now
    tag: str  # differs if the state does

    @classmethod
    def of(cls, station: Station, history: History) -> "_Moment":
        changing, verdict, status = station.models.changing, station.standing, station.status()
        if changing or station.models.changing:
            condition = "fault" if "hung" in status["alarms"] else "changeover"
        else:
            condition = "inspecting" if status["healthy"] else "fault"
        if condition != "inspecting" or (verdict and verdict.model != status["model"]):
            verdict = None
        changes = condition, verdict and verdict.id, status["model"], *status["alarms"].items()
        return cls(status, condition, verdict, f"{station.run}.{history.version}.{hash(changes)}")


def _alarms(causes: dict[str, str]) -> list[dict[str, Any]]:
    names = [name for name in _STOPPING if name in causes]
    names += [name for name in reversed(causes) if name not in _STOPPING]  # the newest first
    return [
        {"name": name, "cause": causes[name], "stops": name in _STOPPING}
        | advice_on(name)._asdict()
        for name in names
    ]


def _trends(history: History, status: dict[str, Any]) -> list[dict[str, Any]]:
    """For each view, the active product's verdicts with their scores' distance from γ."""
    recent = (kept.fields for kept in history.recent.copy())
    own = [each for each in recent if each["model"] == status["model"] and not each["backlog"]]
    return [
        {"view": view["view"], "points": [_point(each["views"][place]) for each in own[-_TREND:]]}
        for place, view in enumerate(status["views"])
    ]


def _point(view: dict[str, Any]) -> tuple[str, float | None]:
    score = view["log_density"]
    return view["verdict"], None if score is None else round(score - view["gamma"], 2)


def _tile(kept: Kept) -> dict[str, Any]:
    return kept.fields | {"views": None, "regions": None, "repeats": kept.repeats}


def _pictures(kept: Kept, heat: bool) -> dict[str, str]:
    files = {view: jpeg(p, heat=heat, max_side=PICTURE_PX) for view, p in kept.pictures.items()}
    return {view: _DATA_URL + b64encode(file).decode() for view, file in files.items() if file}


def _state(station: Station, history: History, heat: bool, shown: str | None) -> dict[str, Any]:
    now, counts = _Moment.of(station, history), dict(station.live_counts)
    kept = now.verdict and history.of(now.verdict)
    return {
        **{key: now.status[key] for key in _SHOWN_AS_IS},
        "tag": now.tag,
        "condition": now.condition,
        "wanted": station.models.wanted,
        "records": station.record is not None,
        "alarms": _alarms(now.status["alarms"]),
        "counts": counts,
        "backlog": station.backlog_count,
        "not_passed": [_tile(each) for each in list(history.not_passed.copy())[-_NOT_PASSED:]],
        "trends": _trends(history, now.status),
        "verdict": kept and kept.fields,
        "pictures": _pictures(kept, heat) if kept and kept.fields["id"] != shown else None,
        "age_s": now.verdict and station.clock() - now.verdict.decided,
    }


def add_state(routes: APIRouter, station: Station, history: History) -> None:
    @routes.get("/state", include_in_schema=False)
    async def state(after: str = "", heat: bool = True, shown: str | None = None) -> Response:
        """Waits for a state whose tag is not `after`. The verdict `shown` gets no pictures."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_S):
                while _Moment.of(station, history).tag == after:
                    await asyncio.sleep(_LOOK_S)
        return Json(await asyncio.to_thread(_state, station, history, heat, shown))
