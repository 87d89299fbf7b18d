"""GenICam on the simulated producer. test_contract.py runs these where there is no network."""

import json
import signal
import time
from contextlib import closing

import pytest
from genicam import gentl

from runtime.line.shots import LineError
from runtime.line.sources import open_source
from runtime.line.sources.camera import CameraSettings
from runtime.line.sources.genicam.connection import GenICamConnection
from runtime.line.sources.triggered import HardwareTriggered
from tests.support import ROOT, command, records, until

from .cameras import ISOLATED, Viky, started
from .test_contract import next_frame

pytestmark = pytest.mark.skipif(not ISOLATED, reason="needs an empty network namespace")


@pytest.fixture
def viky(tmp_path):
    yield from started(Viky, tmp_path)


def test_the_commands_list_and_watch_it(viky):
    listed = json.loads(command("gpnd-runtime", "cameras", "--format", "json").stdout)
    assert {"camera": viky.address, "name": "Machine Vision Games Ltd. Viky"} in listed
    options = ["--model", ROOT / "tests/formats/2/image/model", "--format", "jsonl", "--count", 2]
    options += ["--camera", viky.address, "--pixel-format", "Mono8", "--width", 320, "--fps", 50]
    done = command("gpnd-runtime", "watch", *options)
    assert "320x400, Mono8" in done.stderr
    first, second = records(done)
    assert first["source"] == viky.address and first["frame_id"] < second["frame_id"]


def test_one_camera_reconnects_while_another_goes_on(viky):
    on_interrupt = signal.getsignal(signal.SIGINT)
    with open_source("genicam://0", stall_s=5) as other, open_source(viky.address, None, 0.3) as it:
        assert signal.getsignal(signal.SIGINT) is on_interrupt
        with pytest.raises(LineError, match="another program may be using"):
            open_source(viky.address)
        before = next_frame(other)
        viky.unplug()
        until(lambda: (shot := it.get(0.05)) and "no GenICam camera" in (shot.error or ""))
        viky.plug()
        back = next_frame(it)
        after = until(lambda: (shot := next_frame(other)).arrived > back.arrived and shot)
    assert after.frame_id - before.frame_id == after.number - before.number
    assert after.camera_time_s is None


def test_a_setting_that_it_lacks_is_refused_and_leaves_it_closed(viky):
    for settings, cause in [
        ({"width": 3}, "Width to 3: Value = 3 must be equal or greater than Min = 100$"),
        ({"exposure": 500}, "no ExposureTime"),
        ({"camera_trigger": "software"}, "no TriggerSource"),
    ]:
        with pytest.raises(LineError, match=cause):
            open_source(viky.address, CameraSettings(**settings))


def test_the_wait_for_a_picture_is_not_the_librarys_which_blocks_every_thread(viky, monkeypatch):
    def spy(events, timeout):
        waiting.append(events.num_in_queue)
        return wait(events, timeout)

    waiting, wait = [], gentl.EventManagerNewBuffer.update_event_data
    monkeypatch.setattr(gentl.EventManagerNewBuffer, "update_event_data", spy)
    with open_source(viky.address, stall_s=30) as source:
        until(lambda: next_frame(source).number > 2)
    assert waiting and all(waiting)


def test_an_incomplete_buffer_is_a_fault(viky, monkeypatch):
    with open_source(viky.address, stall_s=30) as source:
        next_frame(source)
        with monkeypatch.context() as patch:
            patch.setattr(gentl.Buffer, "is_complete", lambda _: False)
            assert "incomplete" in until(lambda: (shot := source.get(0.05)) and shot.error)
        next_frame(source)


def test_pulses_give_every_picture_in_its_turn(viky, monkeypatch):
    """It takes no triggers, so its own pace stands in for them."""
    monkeypatch.setattr(GenICamConnection, "check", lambda _: None)
    with HardwareTriggered("viky", lambda: GenICamConnection("1", CameraSettings(), 30)) as source:
        until(lambda: source.arriving >= 3)
        assert [source.get(0).number for _ in range(3)] == [1, 2, 3]


def test_frame_ids_show_what_was_lost_and_timestamps_are_read(viky, monkeypatch):
    monkeypatch.setattr(gentl.Buffer, "timestamp_ns", property(lambda b: b.frame_id * 10**8))
    with closing(GenICamConnection("1", CameraSettings(fps=100), 30)) as connection:
        first = connection.read()
        with viky.acquirer().fetch(timeout=30):
            time.sleep(0.02)
        second = connection.read()
    assert second.lost == second.frame_id - first.frame_id - 1 > 0
    assert second.timestamp_s == pytest.approx(second.frame_id / 10)
