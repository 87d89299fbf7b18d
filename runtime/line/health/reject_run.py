"""Noticing that part after part is rejected, which is seldom the fault of the parts."""

from ...verdicts import Verdict

_IN_A_ROW = 5
_IN_VIEW_S = 10  # where every frame is judged, one bad part gives many rejects


class RejectRun:
    def __init__(self) -> None:
        self._count, self._began = 0, 0.0
        self.cause: str | None = None

    def observe(self, verdict: Verdict, now: float, may_repeat: bool) -> None:
        """Only a pass ends a run. With `may_repeat`, a part can get several verdicts."""
        if verdict == "pass":
            self._count, self.cause = 0, None
        elif verdict == "reject":
            self._count, self._began = self._count + 1, self._began if self._count else now
            if self._count >= _IN_A_ROW and not (may_repeat and now - self._began < _IN_VIEW_S):
                self.cause = f"{self._count} rejects with no pass between them"
