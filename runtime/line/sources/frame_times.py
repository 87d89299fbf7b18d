"""When a stream's frames were taken, on the station's clock.

A frame that was held up arrives late, and then the stream hurries to catch up. The stream's own
timestamps reveal that, or else its pace. A delay that all frames share is revealed by neither.
"""

from collections import deque
from itertools import pairwise
from math import inf
from statistics import median_low

LONGEST_LEARNING_S = 6
_SPELL_S = 0.2  # a stream is watched for this long before it is called steady
_DRIFT = 1e-3  # the most by which a camera's clock runs slower than ours
_JITTER_S = 0.02
_LONGEST_EXPOSURE_S = 0.1
_SPELLS_REMEMBERED = 120
_PACE_MARGIN = 0.9
_LONG_GAP_FRAMES, _LONG_GAP_S = 2.5, 0.1


class FrameTimes:
    """For one connection. Until it is `settled`, frames may date from when that was opened."""

    def __init__(self, connected: float) -> None:
        self.settled = False
        self.taken = connected  # of the latest frame

    def not_before(self, arrived: float, timestamp: float) -> float:
        """When a frame's exposure may have begun. Call it for every frame, in order."""
        previous = self.taken
        self._advance(arrived, timestamp)
        return min(max(previous, self.taken - _LONGEST_EXPOSURE_S), self.taken)

    def _advance(self, arrived: float, timestamp: float) -> None:
        raise NotImplementedError


class ByTimestamps(FrameTimes):
    """The frame that travelled fastest ties the camera's clock to ours."""

    _offset = inf  # our time less the camera's
    _last_arrived = 0.0
    _spell_began, _spell_offset = 0.0, inf

    def _advance(self, arrived: float, timestamp: float) -> None:
        drift_s = _DRIFT * (arrived - self._last_arrived)
        self._offset, self._last_arrived = min(self._offset + drift_s, arrived - timestamp), arrived
        if self._offset < self._spell_offset - _JITTER_S:  # still catching up
            self._spell_began, self._spell_offset = arrived, self._offset
        elif arrived - self._spell_began >= _SPELL_S:
            self.settled |= arrived - timestamp < self._offset + _JITTER_S
        if self.settled:
            self.taken = timestamp + self._offset


class ByPace(FrameTimes):
    """With no timestamps, each frame is one usual period younger than the one before it.

    A camera may also skip frames, and that count would then lag for good. So frames that
    have long neither paused nor hurried are taken to be up to date.
    """

    def __init__(self, connected: float) -> None:
        super().__init__(connected)
        self._spell: list[float] = []  # arrival times
        self._periods = deque[float](maxlen=_SPELLS_REMEMBERED)
        self._period, self._steady_since = 0.0, connected
        self._connected, self._longest_wait_s = connected, 0.0

    def _advance(self, arrived: float, timestamp: float) -> None:
        if self.settled:
            self.taken = min(self.taken + _PACE_MARGIN * self._period, arrived)
        waited_s = arrived - (self._spell[-1] if self._spell else self._connected)
        self._longest_wait_s = max(self._longest_wait_s, waited_s)
        self._spell.append(arrived)
        if arrived - self._spell[0] >= _SPELL_S:
            self._end_spell(self._spell)
            self._spell = [arrived]

    def _end_spell(self, arrivals: list[float]) -> None:
        gaps = [later - earlier for earlier, later in pairwise(arrivals)]
        mean_gap, now = sum(gaps) / len(gaps), arrivals[-1]
        paused = max(gaps) > max(_LONG_GAP_FRAMES * self._period, _LONG_GAP_S)
        steady = not paused and mean_gap >= _PACE_MARGIN * self._period
        if steady or not self.settled or self.taken == now:  # a hold-up teaches no pace
            self._periods.append(mean_gap)
            self._period = median_low(self._periods)
        if not steady:
            self._steady_since = now
        elif self._is_up_to_date(now):
            self.settled = True
            self.taken = min(time + n * self._period for n, time in enumerate(arrivals[::-1]))

    def _is_up_to_date(self, now: float) -> bool:
        if self.settled:  # the further behind by the count, the longer it must have been steady
            return now - self._steady_since >= now - self.taken
        # Soon after a wait, the hurry to catch up could still be taken for the usual pace.
        learning_s = min(4 * self._longest_wait_s, LONGEST_LEARNING_S)
        return len(self._periods) > 1 and now - self._connected >= learning_s
