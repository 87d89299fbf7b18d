"""Requests for a verdict, from a PLC, a broker or an HTTP client."""

import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import monotonic

from .verdicts import Verdict

_MOST_REFUSED = 1000


@dataclass(frozen=True)
class Trigger:
    sequence: int
    earliest: float  # a frame must not be older; both on the monotonic clock
    deadline: float
    answer: Future[Verdict] = field(default_factory=Future)


class Triggers:
    """One at a time. Any thread may fire; a trigger that comes during another is an overrun."""

    def __init__(self, deadline_s: float = 1, delay_s: float = 0) -> None:
        self._deadline_s, self._delay_s = deadline_s, delay_s
        self.patience_s = delay_s + deadline_s + 1  # even a fault has been given by then
        self.latest: Trigger | None = None
        self.overruns: deque[Trigger] = deque(maxlen=_MOST_REFUSED)
        self._accepted: Trigger | None = None
        self._lock = threading.Lock()

    @property
    def pending(self) -> Trigger | None:
        accepted = self._accepted
        return accepted if accepted and not accepted.answer.done() else None

    def fire(self, sequence: int | None = None) -> Trigger:
        """With no sequence number, the one after the last."""
        with self._lock:
            if sequence is None:
                sequence = self.latest.sequence + 1 if self.latest else 1
            start = monotonic() + self._delay_s
            self.latest = trigger = Trigger(sequence, start, start + self._deadline_s)
            trigger.answer.set_running_or_notify_cancel()  # a client that leaves cannot cancel it
            if self.pending:
                self.overruns.append(trigger)
            else:
                self._accepted = trigger
            return trigger
