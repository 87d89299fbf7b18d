"""Noticing that the line no longer looks as it did at calibration. It never moves γ."""

from collections import deque
from statistics import median

from ...model.calibration import Reference
from ...result import Result

_WINDOW = 30
# Beyond the reference's 5% to 95% range by this share of its median: steady lamps vary so little
# that the range alone would raise the alarm for nothing.
_SLACK = {"log_density": 0, "brightness": 0.05, "sharpness": 0.15}
_LESS_AND_MORE = {"brightness": ("darker", "brighter"), "sharpness": ("less sharp", "grainier")}


class Drift:
    """Watches medians, which a few defective parts do not move."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._recent = {name: deque[float](maxlen=_WINDOW) for name in _SLACK}

    def observe(self, result: Result) -> str | None:
        """What has drifted, if anything."""
        causes = (self._check(name, getattr(result, name)) for name in _SLACK)
        return "; ".join(filter(None, causes)) or None

    def _check(self, name: str, value: float | None) -> str | None:
        known, recent = getattr(self._reference, name), self._recent[name]
        if value is None or not known:
            return None
        recent.append(value)
        tail, usual, now = len(known) // 20, known[len(known) // 2], median(recent)
        slack = _SLACK[name] * abs(usual)
        too_high = name != "log_density" and now > known[-1 - tail] + slack
        if len(recent) == _WINDOW and (now < known[tail] - slack or too_high):
            return _in_words(name, now, usual)
        return None


def _in_words(name: str, now: float, usual: float) -> str:
    if name == "log_density":
        return "most parts look less like good ones than they did at calibration"
    how = _LESS_AND_MORE[name][now > usual]
    return f"the pictures are {abs(now / (usual or 1) - 1):.0%} {how} than at calibration"
