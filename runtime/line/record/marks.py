"""An operator's word on a verdict: what the part really was."""

from typing import Any, get_args

from .database import RecordError, from_ms
from .query import Truth
from .rows import Recorded, view_of

_LONGEST_KIND = 40
_WRONG = {("pass", "defective"), ("reject", "good")}


def checked_mark(
    verdict: Recorded, truth: Truth, kind: str | None, view: str | None
) -> tuple[str | None, str | None]:
    """Its kind and view. A good part is good in every view, and a defect shows in one."""
    kind = (kind or "").strip() or None
    if truth not in get_args(Truth):
        raise RecordError(f"expected the mark good or defective, got {truth!r}")
    if view and not view_of(verdict, view):
        raise RecordError(f"the verdict has no view named {view!r}")
    if truth == "good" and kind:
        raise RecordError("a good part has no kind of defect")
    if kind and not (kind.isprintable() and len(kind) <= _LONGEST_KIND):
        raise RecordError(f"expected a kind of at most {_LONGEST_KIND} printable characters")
    return kind, (view or _showing_the_defect(verdict)) if truth == "defective" else None


def _showing_the_defect(verdict: Recorded) -> str:
    if verdict["verdict"] == "pass" and len(verdict["views"]) > 1:
        names = ", ".join(view["view"] for view in verdict["views"])
        raise RecordError(f"say which view shows the defect: {names}")
    return str(verdict["view"])


def as_dict(
    verdict: str, truth: Truth, kind: str | None, view: str | None, time_ms: int
) -> dict[str, Any]:
    return {
        "truth": truth,
        "kind": kind,
        "view": view,
        "time": from_ms(time_ms).isoformat(timespec="milliseconds"),
        "wrong": (verdict, truth) in _WRONG,
    }
