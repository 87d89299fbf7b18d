"""Time by stage."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.stages_ms: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Book the time since the previous lap to `stage`."""
        now = perf_counter()
        self.stages_ms[stage] = 1e3 * (now - self._last)
        self._last = now
