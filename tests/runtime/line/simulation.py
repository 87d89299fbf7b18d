"""A line on a clock of its own: the real station, pairing and handshake, with simulated hardware.

Every picture shows the number of its part, and the model passes them all.
"""

import os
import random
import time
from collections import deque

import numpy as np

from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.pulse import PAUSE_S, Pulse
from runtime.line.picking.triggers import Triggers
from runtime.line.plc.handshake import Handshake
from runtime.line.shots import Shot, Source
from runtime.line.sources.frame_times import ByPace, ByTimestamps
from runtime.line.sources.hot_folder.source import HotFolder
from runtime.line.station import Station
from runtime.result import Fault, Result

TICK_S, DEADLINE_S = 0.05, 1
NO_PART = 0
PASS = Result("", 1, 0, False, None, None, "any", {})


class AnyPartPasses:
    names, active, wanted, ready, views = ("any",), "any", "any", True, ("main",)

    def __init__(self, line):
        self._line, self.scorers = line, {}

    def refresh(self, alarms):
        pass

    def are_fit(self, shots):
        return True

    def observe(self, verdict, may_repeat, alarms):
        pass

    def judge(self, shots):
        seconds, self._line.scoring_s = self._line.scoring_s, 0
        self._line.run(seconds, loop=False)
        return {view: Fault(s.source, s.error) if s.error else PASS for view, s in shots.items()}


class StreamCamera(Source):
    """Runs freely. Frames that were held up then come `hurry` times as fast as they were taken."""

    name = "stream"

    def __init__(self, line, stamped, fps):
        self._line, self._stamped, self._period = line, stamped, 1 / fps
        self._random, self._next = random.Random(0), 0.0
        self.held_until, self.hurry = 0.0, 100

    def open(self):
        self._link, self._arrived, self._newest = deque(), 0.0, None
        self._times = (ByTimestamps if self._stamped else ByPace)(self._line.now)
        return self

    def trigger(self, part):
        pass

    def advance(self):
        line = self._line
        while self._next <= line.now:
            self._link.append((self._next, line.part_at(self._next)))
            self._next += self._period
        while self._link and not line.paused:
            taken, part = self._link[0]
            free = max(
                self.held_until, line.paused_until, self._arrived + self._period / self.hurry
            )
            if (arrived := max(taken + self._random.uniform(0, 0.01), free)) > line.now:
                break
            self._link.popleft()
            not_before = self._times.not_before(arrived, 777 + taken)
            self._newest = Shot(self.name, 1, np.array([[part]]), None, not_before, arrived)
            self._arrived = arrived

    def get(self, timeout_s):
        shot, self._newest = self._newest, None
        return shot


class FolderCamera:
    """Writes one real file for each trigger, in two halves."""

    def __init__(self, line, folder, pattern):
        self._line, self.folder, self._pattern = line, folder, pattern
        self.writes, self.finished = [], []
        self.skew_s = self.late_s = self.upload_s = 0
        self.loses = self.uses_draft = False

    def open(self):
        return HotFolder(self.folder, 2, self._pattern, lambda: self._line.now)

    def trigger(self, part, name=None):
        if not self.loses:
            begins = self._line.now + TICK_S + self.late_s
            path = self.folder / f"{name or f'part_{part}'}.pgm"
            draft = path.with_suffix(".tmp") if self.uses_draft else path
            content = b"P5 4 4 255\n" + bytes([part] * 16)
            self.writes.append((begins, draft, content[:15], None))
            self.writes.append((begins + self.upload_s, draft, content[15:], path))
        self.late_s, self.upload_s, self.loses = 0, 0, False

    def advance(self):
        for write in [write for write in self.writes if write[0] <= self._line.now]:
            self.writes.remove(write)
            _, draft, half, path = write
            with draft.open("ab") as file:
                file.write(half)
            os.utime(draft, (time.time() + self.skew_s,) * 2)
            if path:
                self.finished.append(draft.rename(path))


class Line:
    """The PLC sets its trigger as a part arrives, which stays until its answer or its deadline."""

    def __init__(self, camera, by_broker):
        self.now, self.paused_until, self.broker_held_until, self.scoring_s = 0.0, 0.0, 0.0, 0
        self.part, self.is_waiting, self.sent = 0, False, 0.0
        self.verdicts, self.shown, self._stays, self._messages = [], {}, [], deque()
        self.camera, self._by_broker = camera(self), by_broker
        self.start()

    def start(self):
        def clock():
            return self.now

        source, triggers = self.camera.open(), Triggers(DEADLINE_S, clock=clock)
        self.station = Station(source, AnyPartPasses(self), OnTrigger(triggers, source), clock)
        self.handshake, self._broker = Handshake(self.station), Pulse(clock)
        self._messages.clear()
        self.paused_until = self.broker_held_until = 0.0
        self._beat()
        if not self._by_broker:
            self.handshake.set_trigger(self.is_waiting, self.part)

    @property
    def paused(self):
        return self.now < self.paused_until

    def part_at(self, time):
        stays = (stay for stay in reversed(self._stays) if stay[0] <= time)
        came, part = next(stays, (0, NO_PART))
        return part if time <= came + DEADLINE_S + PAUSE_S else NO_PART

    def trigger(self):
        self.part, self.is_waiting, self.sent = self.part + 1, True, self.now
        self._stays.append((self.now, self.part))
        self._messages.append(self.part)
        self._deliver()
        self.camera.trigger(self.part)

    def run(self, seconds, loop=True):
        for _ in range(round(seconds / TICK_S)):
            self.now += TICK_S
            self.camera.advance()
            if not self.paused:
                self._beat()
                self._deliver()
                self._read()
                self.verdicts += self.station.step(0) if loop else ()
            if self.now > self.sent + DEADLINE_S + 2 * PAUSE_S:
                self.is_waiting = False

    def _beat(self):
        self.station.triggers.pulse.beat()
        if self.now >= self.broker_held_until:
            self._broker.beat()

    def _deliver(self):
        while self._messages and not self.paused and self.now >= self.broker_held_until:
            part = self._messages.popleft()
            if self._by_broker:
                self.handshake.request(part, self._broker.held_s())
            else:
                self.handshake.set_trigger(False, part)
                self.handshake.set_trigger(True, part)

    def _read(self):
        signals = self.handshake.signals()
        if signals.verdict:
            self.shown.setdefault(signals.sequence, []).append(signals.verdict)
            self.is_waiting &= signals.sequence != self.part
