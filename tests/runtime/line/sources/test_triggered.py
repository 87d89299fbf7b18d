"""Cameras that take a picture for each trigger, on a mock driver and with the real pairing."""

import queue
from contextlib import suppress

import numpy as np
import pytest

from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.triggers import Triggers
from runtime.line.settings import CameraSetup
from runtime.line.shots import LineError
from runtime.line.sources.camera import CameraSettings, Picture
from runtime.line.sources.triggered import HardwareTriggered, SoftwareTriggered
from tests.support import until

from .cameras import hurry


class Camera:
    """Its pictures show the number of the part that was in view."""

    def __init__(self):
        self.part, self.fired, self.looks, self.connections = 0, 0, 0, 0
        self.answers = self.plugged = True

    def connect(self):
        self.check()
        self.link, self.connections = queue.Queue(), self.connections + 1
        return self

    def pulse(self, part, **facts):
        self.link.put(Picture(np.array([part]), **facts))

    def fire(self):
        if self.answers:
            self.pulse(self.part)
        self.fired += 1

    def poll(self, timeout_s):
        self.looks += 1
        with suppress(queue.Empty):
            return self.link.get(timeout=timeout_s)

    def read(self):
        if not (picture := self.poll(0.2)):
            raise LineError("no picture came")
        return picture

    def check(self):
        if not self.plugged:
            raise LineError("unplugged")

    def close(self):
        pass


class Line:
    def __init__(self, kind):
        self.camera = Camera()
        self.source = kind("camera", self.camera.connect, 0.2)
        self.triggers = Triggers(deadline_s=30, dwell_s=30)
        self.picker = OnTrigger(self.triggers, self.source)

    def trigger(self):
        """And wait until the camera's queue has been seen empty since."""
        trigger, looks = self.triggers.fire(), self.camera.looks
        until(lambda: self.source.paired_by == "time" or self.camera.looks > looks + 1)
        return trigger

    def answer(self, trigger):
        """The part in the picture that answers it, or the error."""

        def picks():
            due = self.picker.picks(self.source, self.source.get(0.02))
            return [shot for shot, answered in due if answered is trigger]

        (shot,) = until(picks)
        trigger.answer.set_result(None)
        return shot.error or shot.image[0]


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    hurry(monkeypatch)


@pytest.fixture
def software():
    with (line := Line(SoftwareTriggered)).source:
        yield line


@pytest.fixture
def hardware():
    with (line := Line(HardwareTriggered)).source:
        yield line


def test_a_command_gets_its_own_picture_and_no_stray_one(software):
    for part in (1, 2):
        software.camera.part = part
        software.camera.pulse(99)
        assert software.answer(software.trigger()) == part
    assert "frozen" in software.answer(software.trigger())


@pytest.mark.parametrize(("pick", "delay_s"), [("every", 0), ("trigger", 0.1)])
def test_a_camera_whose_pictures_could_never_be_judged_is_refused(pick, delay_s):
    settings = CameraSettings(camera_trigger="software")
    with pytest.raises(LineError, match="software needs"):
        CameraSetup("genicam://1", camera_settings=settings, trigger_delay_s=delay_s).check(pick)


def test_a_late_picture_does_not_answer_the_next_command(software):
    camera, camera.answers = software.camera, False
    link = camera.link
    trigger = software.trigger()
    trigger.deadline = 0
    assert software.answer(trigger)
    until(lambda: camera.connections == 2 and not software.source.outage(None))
    link.put(Picture(np.array([1])))
    camera.answers, camera.part = True, 2
    assert software.answer(software.trigger()) == 2


def test_silence_is_no_stall_but_an_unplugged_camera_is(hardware):
    source, camera = hardware.source, hardware.camera
    assert source.get(0.3) is None
    camera.plugged = False
    shot = until(lambda: source.get(0.05))
    assert shot.error == source.outage(shot) == "unplugged; reconnecting"
    camera.plugged = True
    until(lambda: not source.outage(shot))  # with no picture, since a line in fault sends none


def test_a_picture_from_before_the_trigger_does_not_answer_it(hardware):
    hardware.camera.pulse(1)
    until(lambda: hardware.source.arriving)
    trigger = hardware.trigger()
    hardware.camera.pulse(2)
    assert hardware.answer(trigger) == 2


def test_an_incomplete_picture_is_its_own_parts_fault_only(hardware):
    trigger = hardware.trigger()
    hardware.camera.link.put(Picture(None))
    assert "incomplete" in hardware.answer(trigger)
    trigger = hardware.trigger()
    hardware.camera.pulse(2)
    assert hardware.answer(trigger) == 2


@pytest.mark.parametrize(("lost", "answer"), [(1, "2"), (0, "out of step")])
def test_only_a_gap_in_the_frame_ids_accounts_for_a_missing_picture(hardware, lost, answer):
    trigger = hardware.trigger()
    trigger.deadline = 0
    assert "deadline" in hardware.answer(trigger)
    trigger = hardware.trigger()
    hardware.camera.pulse(2, lost=lost)
    assert str(hardware.answer(trigger)).startswith(answer)


def test_every_pulse_gets_a_shot_however_slow_the_station(hardware):
    for part in range(20):
        hardware.camera.pulse(part)
    until(lambda: hardware.source.arriving == 20)
    shots = [hardware.source.get(0) for _ in range(20)]
    assert [shot.image[0] for shot in shots[:16]] == list(range(16))
    assert all("faster" in shot.error for shot in shots[16:])
