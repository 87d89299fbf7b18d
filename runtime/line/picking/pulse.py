"""How long a message may have lain unread, because we or its carrier stood still."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import pairwise

from ..shots import Clock

PAUSE_S = 0.25  # a shorter silence is ordinary scheduling
_CATCH_UP_S = 0.25  # what piled up in a pause is read within this time
_BEAT_S = 0.05


class Pulse:
    """Beats come steadily while all is well, so a silence between two of them is a pause."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._beats = clock, deque[float](maxlen=32)

    def beat(self) -> None:
        self._beats.append(self._clock())

    def restart(self) -> None:
        self._beats = deque([self._clock()], self._beats.maxlen)

    def beating(self) -> AbstractContextManager[None]:
        """On a thread of its own, which falls silent only when the whole process does."""
        return repeating(self.beat, _BEAT_S)

    def held_s(self) -> float:
        """For a message that is read now: the time since the start of a pause that just ended."""
        beats = [*self._beats.copy(), now := self._clock()]
        for start, end in pairwise(beats):
            if end - start > PAUSE_S and now - end < _CATCH_UP_S:
                return now - start
        return 0


@contextmanager
def repeating(action: Callable[[], None], interval_s: float) -> Iterator[None]:
    ended = threading.Event()

    def repeat() -> None:
        while not ended.is_set():
            action()
            ended.wait(interval_s)

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
