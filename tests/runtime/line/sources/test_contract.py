"""The promises of every camera that runs freely: USB on a mock, RTSP and GenICam for real."""

import time
from pathlib import Path

import numpy as np
import pytest

from runtime.line.shots import LineError
from runtime.line.sources import open_source
from tests.support import until

from .cameras import ISOLATED, PASSWORD, Rtsp, Usb, Viky, run_isolated, started

STALL_S = 0.4


@pytest.fixture(scope="module", params=[Viky] if ISOLATED else [Usb, Rtsp])
def camera(request, tmp_path_factory):
    yield from started(request.param, tmp_path_factory.mktemp("camera"))


def next_frame(source):
    return until(lambda: (shot := source.get(0.05)) and shot.image is not None and shot)


@pytest.mark.skipif(ISOLATED, reason="this is that run")
def test_genicam_keeps_them_in_an_empty_network():
    done = run_isolated(__file__, Path(__file__).with_name("on_viky.py"))
    assert done.returncode == 0, done.stdout + done.stderr


class TestWhileOpen:
    @pytest.fixture(scope="class")
    @classmethod
    def source(cls, camera):
        with open_source(camera.address, stall_s=STALL_S) as source:
            yield source

    def test_frames_are_numbered_dated_and_never_overwritten(self, camera, source):
        first = next_frame(source)
        pixels, shots = first.image.copy(), [first, *(next_frame(source) for _ in range(10))]
        assert (first.image.shape, first.image.dtype) == (camera.shape, np.uint8)
        assert np.array_equal(first.image, pixels)
        assert (np.diff([shot.number for shot in shots]) > 0).all()
        assert all(shot.not_before <= shot.arrived and not shot.error for shot in shots)
        assert PASSWORD not in first.source

    def test_a_slow_reader_gets_the_newest_frame(self, source):
        first, dropped = next_frame(source), source.dropped
        until(lambda: source.dropped > dropped + 3)
        assert next_frame(source).number > first.number + 3

    def test_a_trigger_gets_a_frame_that_is_known_to_be_later(self, source):
        source.expect_triggers()
        earlier, triggered = next_frame(source), time.monotonic()
        source.on_trigger()
        assert source.paired_by == "time" and earlier.not_before < triggered
        until(lambda: next_frame(source).not_before >= triggered)

    def test_an_unplugged_camera_gives_errors_until_it_is_back(self, camera, source):
        last = next_frame(source)
        camera.unplug()
        until(lambda: (shot := source.get(0.05)) and "no new frame" in (shot.error or ""))
        shot = until(lambda: source.get(0.05))
        assert shot.image is None and source.outage(shot) and PASSWORD not in shot.error
        camera.plug()
        shot = next_frame(source)
        assert shot.number > last.number and not source.outage(shot)


def test_a_closed_camera_opens_again(camera):
    for _ in range(2):
        with open_source(camera.address, stall_s=5) as source:
            next_frame(source)


def test_a_camera_that_is_not_there_is_an_error_at_once(camera):
    with pytest.raises(LineError, match=r"cannot open|no GenICam camera") as refusal:
        open_source(camera.missing)
    assert PASSWORD not in str(refusal.value)
