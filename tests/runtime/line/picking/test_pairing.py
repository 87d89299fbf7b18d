"""Random runs of a simulated line: no pass from another part's frame, and no needless fault."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from runtime.line.picking.pairing import RESYNC_S

from ..simulation import TICK_S, FolderCamera, Line, StreamCamera

SECONDS = st.sampled_from([0.05, 0.2, 0.5, 0.9, 1.2, 1.5, 2.5, 4])
BETWEEN_PARTS = st.sampled_from([0, 0.05, 0.3, 1.5])


class AnyLine(RuleBasedStateMachine):
    def begin(self, camera, by_broker):
        self.line, self.by_broker = Line(camera, by_broker), by_broker
        self.disturbed, self.excused = False, set()
        self.line.run(1.5)

    def disturb(self):
        self.disturbed = True
        self.excused.add(self.line.part)

    def finish_part(self):
        while self.line.is_waiting:
            self.line.run(TICK_S)

    @rule(gap_s=BETWEEN_PARTS)
    def next_part(self, gap_s=0):
        self.finish_part()
        self.line.run(gap_s)
        self.line.trigger()
        if self.disturbed:
            self.disturb()

    @rule(seconds=SECONDS)
    def wait(self, seconds):
        self.line.run(seconds)

    @rule()
    def rest_until_all_is_well(self):
        self.line.run(2 * RESYNC_S + 4 if self.disturbed else 0)
        self.disturbed = False
        self.next_part()

    @precondition(lambda self: not self.disturbed)
    @rule(seconds=st.sampled_from([0.05, 0.2]))
    def overrun(self, seconds):
        self.next_part()
        self.line.run(seconds)
        self.disturb()
        self.line.trigger()
        self.disturb()

    @rule(seconds=SECONDS)
    def pause_the_station(self, seconds):
        self.disturb()
        self.line.paused_until = max(self.line.paused_until, self.line.now + seconds)

    @precondition(lambda self: self.by_broker)
    @rule(seconds=SECONDS)
    def pause_the_broker(self, seconds):
        self.disturb()
        self.line.broker_held_until = self.line.now + seconds

    @rule(seconds=SECONDS)
    def slow_the_scorer_once(self, seconds):
        self.next_part()
        self.disturb()
        self.line.scoring_s = seconds
        self.finish_part()
        self.line.scoring_s = 0

    @rule()
    def restart(self):
        self.disturb()
        self.line.shown.clear()
        self.line.start()

    @invariant()
    def no_pass_comes_from_another_parts_frame(self):
        for verdict in self.line.verdicts:
            if verdict.outcome.verdict == "pass":
                assert verdict.shot.image[0, 0] == verdict.sequence

    @invariant()
    def no_fault_comes_without_a_disturbance(self):
        line = self.line
        passed = {v.sequence for v in line.verdicts if v.outcome.verdict == "pass"}
        for part in set(range(1, line.part + 1 - line.is_waiting)) - self.excused:
            assert part in passed
            assert "error" not in line.shown.get(part, [])

    @invariant()
    def an_answer_never_changes(self):
        assert all(len(set(answers)) == 1 for answers in self.line.shown.values())


class StreamLine(AnyLine):
    @initialize(stamped=st.booleans(), fps=st.sampled_from([5, 15, 30]), by_broker=st.booleans())
    def build(self, stamped, fps, by_broker):
        self.begin(partial(StreamCamera, stamped=stamped, fps=fps), by_broker)

    @rule(seconds=st.sampled_from([0.2, 0.5, 0.9, 1.5]), hurry=st.sampled_from([2, 100]))
    def hold_the_link(self, seconds, hurry):
        self.disturb()
        self.line.camera.held_until, self.line.camera.hurry = self.line.now + seconds, hurry


class FolderLine(AnyLine):
    pattern = None

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(skew_s=st.sampled_from([0, 5, -5, 3600]), by_broker=st.booleans())
    def build(self, skew_s, by_broker):
        (self.folder / "in/done").mkdir(parents=True)
        self.begin(
            partial(FolderCamera, folder=self.folder / "in", pattern=self.pattern), by_broker
        )
        self.camera = self.line.camera
        self.camera.skew_s = skew_s

    @rule()
    def restart(self):
        """By order, it must take long enough for the pictures under way to begin to arrive."""
        self.disturb()
        self.line.paused_until = float("inf")
        while not self.pattern and any(write[3] is None for write in self.camera.writes):
            self.line.run(TICK_S)
        super().restart()

    @rule(late_s=SECONDS)
    def send_a_picture_late(self, late_s):
        self.next_with(late_s=late_s)

    @rule(upload_s=SECONDS, uses_draft=st.booleans())
    def upload_slowly(self, upload_s, uses_draft):
        self.next_with(upload_s=upload_s, uses_draft=uses_draft)

    @rule()
    def lose_a_picture(self):
        self.next_with(loses=True)

    def next_with(self, **trouble):
        self.finish_part()
        self.disturbed = True
        vars(self.camera).update(trouble)
        self.next_part()

    @precondition(lambda self: self.camera.finished)
    @rule(place=st.sampled_from(["done/{}", "old_{}"]))
    def rename_the_last_picture_during_the_next_trigger(self, place):
        self.finish_part()
        last = self.camera.finished.pop()
        self.next_part()
        last.rename(last.parent / place.format(last.name))

    @precondition(lambda self: not self.camera.writes)
    @rule(seconds=SECONDS)
    def drop_the_share(self, seconds):
        self.disturb()
        self.camera.folder.rename(self.folder / "away")
        self.line.run(seconds)
        (self.folder / "away").rename(self.camera.folder)

    @precondition(lambda self: not self.disturbed)
    @rule()
    def take_a_picture_just_before_the_trigger(self):
        self.finish_part()
        self.camera.trigger(255, f"stray_{self.line.part}")
        self.line.run(TICK_S + TICK_S)
        self.next_part()


class NamedFolderLine(FolderLine):
    pattern = "part_{sequence}.pgm"


@pytest.mark.parametrize("machine", [StreamLine, FolderLine, NamedFolderLine])
def test_a_pass_belongs_to_its_part(machine):
    run_state_machine_as_test(machine, settings=settings(max_examples=100, stateful_step_count=25))
