"""Requests for a verdict, from a PLC, a broker or an HTTP client."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import monotonic

from ..parts import unfit
from ..shots import Clock
from ..verdicts import LineVerdict
from .pulse import Pulse

_MOST_OPEN = 1000


@dataclass(eq=False)
class Trigger:
    """Its part is surely in view from `earliest` until `leaves`. Times are the station's."""

    sequence: int
    heard: float
    earliest: float
    leaves: float
    deadline: float
    part: str | None = None  # its id
    refusal: str | None = None  # why no frame can answer it
    answer: Future[LineVerdict] = field(default_factory=Future)
    # Held while the deadline is tested, to give the answer or to show that there is none.
    lock: threading.Lock = field(default_factory=threading.Lock)


class Triggers:
    """One at a time. Any thread may fire; a trigger that comes during another is an overrun."""

    def __init__(
        self,
        deadline_s: float = 1,
        delay_s: float = 0,
        dwell_s: float = 1,
        clock: Clock = monotonic,
    ) -> None:
        self._deadline_s, self.delay_s = deadline_s, delay_s  # the delay of the slowest camera
        self._dwell_s = min(dwell_s, deadline_s)
        self.clock, self.pulse = clock, Pulse(clock)
        self.patience_s = delay_s + deadline_s + 1  # even a fault has been given by then
        self.highest_sequence: int | None = None  # that every listener can show
        self.on_fire: list[Callable[[], None]] = []
        self.latest: Trigger | None = None
        self._open: deque[Trigger] = deque(maxlen=_MOST_OPEN)
        self._lock = threading.Lock()

    def unanswered(self) -> list[Trigger]:
        """Oldest first."""
        with self._lock:
            while self._open and self._open[0].answer.done():
                self._open.popleft()
            return [trigger for trigger in self._open if not trigger.answer.done()]

    def fire(
        self,
        sequence: int | None = None,
        held_s: float = 0,
        refusal: str | None = None,
        part: str | None = None,
    ) -> Trigger:
        """With no sequence, the next one. `held_s` is how long its carrier may have held it."""
        part = (part or "").strip()  # a PLC pads it, and a scanner ends it with a line break
        unfit_id = unfit(part)
        with self._lock:
            sequence = self._next_sequence() if sequence is None else sequence
            held_s = max(held_s, self.pulse.held_s())
            earliest = (heard := self.clock()) + self.delay_s
            start = earliest - held_s
            leaves, deadline = start + self._dwell_s, start + self._deadline_s
            trigger = Trigger(sequence, heard, earliest, leaves, deadline)
            overrun = self._overrun(start)
            trigger.refusal = refusal or unfit_id or self._unusable(sequence, held_s) or overrun
            trigger.part = None if unfit_id else part or None
            trigger.answer.set_running_or_notify_cancel()  # a client that leaves cannot cancel it
            self._open.append(trigger)
            self.latest = trigger
        for tell in self.on_fire:
            tell()
        return trigger

    def _next_sequence(self) -> int:
        last = self.latest.sequence if self.latest else 0
        return 1 if self.highest_sequence and last >= self.highest_sequence else last + 1

    def _unusable(self, sequence: int, held_s: float) -> str | None:
        if self.highest_sequence and sequence > self.highest_sequence:
            return f"the sequence is above {self.highest_sequence}, the most that the PLC can read"
        if held_s > self._dwell_s:
            return f"the trigger may be {held_s:.1f} s old: the station or the broker was paused"
        return None

    def _overrun(self, next_part_comes: float) -> str | None:
        """The next part ends the stay of one that still waits for its verdict."""
        for trigger in self._open:
            if not (trigger.refusal or trigger.answer.done() or self.clock() > trigger.deadline):
                trigger.leaves = min(trigger.leaves, next_part_comes)
                return "overrun: the trigger came before the last one was answered"
        return None
