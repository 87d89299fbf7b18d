"""The one place that pairs triggers with frames.

A frame answers a trigger only if it can be shown to have been taken for it. Any other trigger is
answered with a fault. What counts as proof depends on the source: time, order or a sequence number.
"""

import logging
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakSet

from ...errors import FrameError
from ..shots import Clock, LineError, Shot, Source
from .picker import Pick, Picker
from .presence.gate import PresenceGate
from .triggers import Trigger, Triggers

RESYNC_S = 5  # a picture that has not begun to arrive after so long a rest is taken to be lost
_EARLY_S = 2  # a numbered picture may come this long before its trigger
_REUSE_S = RESYNC_S + _EARLY_S  # until then, an earlier part's picture may bear the same number

log = logging.getLogger("gpnd")


class _Proof:
    trouble: str | None = None
    unmatched = 0

    def __init__(self, source: Source, clock: Clock) -> None:
        self._source, self._clock = source, clock

    def match(self, shot: Shot | None, trigger: Trigger | None) -> Shot | None:
        """The answer to the waiting trigger, if there is one now. It may bear an error."""
        raise NotImplementedError

    def missed(self, trigger: Trigger) -> None:
        """A trigger has been answered without its frame."""

    def _pass_over(self, shot: Shot) -> None:
        self.unmatched += 1
        log.warning("%s matches no trigger, and was not judged", shot.source)


class _ByTime(_Proof):
    """A camera that runs freely: the first frame that was taken while the part was in view."""

    def match(self, shot: Shot | None, trigger: Trigger | None) -> Shot | None:
        if not (shot and trigger):
            return None
        if shot.arrived > trigger.leaves:
            error = "no frame was surely taken while the part was in view (--dwell, --deadline)"
            return replace(shot, image=None, error=error)
        return shot if shot.not_before >= trigger.earliest else None


class _ByOrder(_Proof):
    """One picture for each trigger: the next one, as long as no earlier trigger lacks its own."""

    _owed = 0  # pictures of earlier triggers that may still come
    _rests_since = 0.0

    def missed(self, trigger: Trigger) -> None:
        self._owe(self._owed + 1)

    def match(self, shot: Shot | None, trigger: Trigger | None) -> Shot | None:
        if shot and trigger and shot.not_before >= trigger.earliest:
            self._rests_since = self._clock()
            return replace(shot, error=self.trouble or self._doubt(shot, trigger) or shot.error)
        if shot:
            self._pass_over(shot)
            self._owe(max(self._owed - 1, 0))
        elif trigger or self._source.arriving or self._source.outage(None):
            self._rests_since = self._clock()
        elif self._clock() - self._rests_since > RESYNC_S:
            self._owe(0)
        return None

    def _doubt(self, shot: Shot, trigger: Trigger) -> str | None:
        if shot.not_before > trigger.leaves:
            return "the picture began to arrive after the part may have left (--dwell)"
        return "several pictures came for one trigger" if self._source.arriving else None

    def _owe(self, pictures: int) -> None:
        self._owed, self._rests_since = pictures, self._clock()
        advice = f"send no trigger for {RESYNC_S} s, or use --sequence-in-name"
        self.trouble = f"out of step, since a picture is missing: {advice}" if pictures else None


class _BySequence(_Proof):
    """The picture that bears the trigger's number, even if it came shortly before the trigger."""

    def __init__(self, source: Source, clock: Clock) -> None:
        super().__init__(source, clock)
        self._held: list[Shot] = []
        self._spent = deque[tuple[int, float]](maxlen=100)  # sequences, and when each was answered

    def missed(self, trigger: Trigger) -> None:
        self._spend(trigger)

    def match(self, shot: Shot | None, trigger: Trigger | None) -> Shot | None:
        self._held += [shot] if shot else []
        while self._held and self._clock() - self._held[0].arrived > _EARLY_S:
            self._pass_over(self._held.pop(0))
        if trigger is None:
            return None
        if answer := self._refusal(trigger) or self._take(trigger):
            self._spend(trigger)
        return answer

    def _spend(self, trigger: Trigger) -> None:
        self._spent.append((trigger.sequence, self._clock()))

    def _refusal(self, trigger: Trigger) -> Shot | None:
        recent = [sequence for sequence, time in self._spent if self._clock() - time < _REUSE_S]
        if self._spent and trigger.sequence in (*recent, self._spent[-1][0]):
            error = "the sequence is a recent trigger's again, so it names no one picture"
            return Shot(self._source.name, 0, error=error)
        return None

    def _take(self, trigger: Trigger) -> Shot | None:
        for place, held in enumerate(self._held):
            if held.sequence == trigger.sequence and held.not_before > trigger.earliest - _EARLY_S:
                return self._held.pop(place)
        return None


_PROOFS = {"time": _ByTime, "order": _ByOrder, "sequence": _BySequence}


class OnTrigger(Picker):
    """With a gate, a triggered frame of the empty conveyor is an error whatever its score.

    Several cameras may share the triggers. `delay_s` is then this one's own latency.
    """

    triggers: Triggers

    def __init__(
        self,
        triggers: Triggers,
        source: Source,
        gate: PresenceGate | None = None,
        delay_s: float | None = None,
    ) -> None:
        if not source.live:
            raise LineError("triggers need a live source, not a video file")
        self.triggers, self._gate, self._number = triggers, gate, 0
        self._proof = _PROOFS[source.paired_by](source, triggers.clock)
        self._delay_s = triggers.delay_s if delay_s is None else delay_s
        self._served = WeakSet[Trigger]()  # by this camera, while they wait for the others
        triggers.on_fire.append(source.on_trigger)
        source.expect_triggers()

    def picks(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        due = list(self._pair(source, shot))
        self.trouble, self.unmatched = self._proof.trouble, self._proof.unmatched
        self._served.update(trigger for _, trigger in due if trigger)
        yield from due

    def _pair(self, source: Source, shot: Shot | None) -> Iterator[Pick]:
        self._number = shot.number if shot else self._number
        outage = source.outage(shot) if shot else None
        waiting, triggers = None, [t for t in self.triggers.unanswered() if t not in self._served]
        for trigger in triggers:
            if error := trigger.refusal or outage or self._overdue(trigger):
                self._proof.missed(trigger)
                yield Shot(source.name, self._number, error=error), trigger
            else:
                waiting = trigger
        if shot and outage and not triggers:
            yield shot, None
        is_new_frame = shot and not (outage or shot.backlog)
        if answer := self._proof.match(shot if is_new_frame else None, self._as_seen(waiting)):
            yield self._checked(answer), waiting

    def _as_seen(self, trigger: Trigger | None) -> Trigger | None:
        """With the times at which this camera's frames of the part arrive."""
        if trigger is None:
            return None
        sooner_s = self.triggers.delay_s - self._delay_s
        earliest = trigger.heard + self._delay_s
        return replace(trigger, earliest=earliest, leaves=trigger.leaves - sooner_s)

    def _overdue(self, trigger: Trigger) -> str | None:
        is_late = self.triggers.clock() > trigger.deadline
        return "no frame of this part came before the deadline" if is_late else None

    def _checked(self, shot: Shot) -> Shot:
        if shot.error or shot.image is None or not self._gate:
            return shot
        try:
            shows_part = self._gate.shows_part(shot.image)
        except FrameError as error:
            return replace(shot, image=None, error=str(error))
        return shot if shows_part else replace(shot, error="the triggered frame shows no part")
