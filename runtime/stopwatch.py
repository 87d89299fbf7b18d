"""Time by stage."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.stages_ms: dict[str, float] = {}
        self._last = perf_counter()

    def lap(self, stage: str) -> None:
        """Add the time since the previous lap to `stage`."""
        now = perf_counter()
        self.stages_ms[stage] = self.stages_ms.get(stage, 0) + 1e3 * (now - self._last)
        self._last = now
