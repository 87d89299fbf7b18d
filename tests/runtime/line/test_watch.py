"""Sources, picking, and outputs on disk."""

import errno
import json
import os
import signal
import threading
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.calibrate import calibrate
from calibration.methods import Manual
from examples import parts
from runtime import Scorer
from runtime.line.health.drift import Drift
from runtime.line.models import Models
from runtime.line.outputs import Output
from runtime.line.outputs.archive import RejectArchive
from runtime.line.shots import LineError, Shot, Source, redacted
from runtime.line.sources import open_source
from runtime.line.sources.camera import CameraSettings, configure
from runtime.line.sources.feed import Feed
from runtime.line.station import Station
from tests.support import command, free_port, records, running, until

from .rig import slowed, station_on

ORDER = [None, "stain", None, "chip", "missing_hole"]


@pytest.fixture(scope="module")
def conveyor(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("conveyor"), np.random.default_rng(5)
    parts.save_video(parts.conveyor(random, ORDER), folder / "video.avi")
    parts.save(parts.belt(random).astype(np.uint8), folder / "empty.png")
    return folder


def watch(model, *arguments):
    return command("gpnd-runtime", "watch", "--model", model, "--format", "jsonl", *arguments)


def test_a_video_gives_every_frame_and_ends(image_model, conveyor):
    done = watch(image_model, "--camera", conveyor / "video.avi")
    lines = records(done)
    assert [line["frame"] for line in lines] == list(range(1, 116))
    assert all({"time", "latency_ms", "model_id"} <= line.keys() for line in lines)


def test_a_video_that_breaks_off_is_an_error(image_model, conveyor, tmp_path):
    content = (conveyor / "video.avi").read_bytes()
    (tmp_path / "half.avi").write_bytes(content[: len(content) // 4])
    done = watch(image_model, "--camera", tmp_path / "half.avi")
    assert done.returncode == 2
    assert "breaks off" in records(done)[-1]["error"]


@pytest.mark.parametrize("failure", ["stalled", "dead", "frozen"])
def test_a_failing_stream_is_an_error_and_then_returns(stream, models, failure):
    with station_on(stream.url, models, stall_s=1) as (station, verdicts):
        until(lambda: verdicts and verdicts[-1].outcome.verdict == "pass")
        stream.mode = failure
        until(lambda: verdicts[-1].outcome.verdict == "error", seconds=10)
        assert not station.status()["healthy"]
        count = len(verdicts)
        until(lambda: len(verdicts) > count + 1)
        assert {verdict.outcome.verdict for verdict in verdicts[count:]} == {"error"}
        stream.mode = "live"
        until(lambda: verdicts[-1].outcome.verdict == "pass")
        assert station.status()["healthy"]


def test_a_slow_scorer_sees_fresh_frames(stream, models):
    with station_on(stream.url, slowed(models, 0.2)) as (station, verdicts):
        until(lambda: len(verdicts) >= 14)
        behind = stream.sent - verdicts[-1].shot.number
    assert station.source.dropped > 3 * len(verdicts)
    assert behind < station.source.dropped / 2  # a queue would be as far behind as all of these


def test_passwords_appear_in_no_output(stream, image_model):
    assert redacted("rtsp://a:p@ss@host/user=a&password=x") == "rtsp://***@host/user=a&password=***"
    secret = stream.url.replace("//", "//admin:hunter2@") + "?key=hunter2"
    unreachable = f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/video"
    for arguments in ([secret, "--count", 2], [unreachable], [secret, "--mqtt", "x://a:hunter2@"]):
        done = watch(image_model, "--camera", *arguments)
        assert "hunter2" not in done.stdout + done.stderr
        assert records(done) or "error" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_flushes_and_exits_cleanly(stream, image_model, number):
    options = ["--model", image_model, "--camera", stream.url, "--format", "jsonl"]
    with running("gpnd-runtime", "watch", *options) as process:
        first = process.stdout.readline()
        process.send_signal(number)
        lines = [json.loads(line) for line in [first, *process.stdout]]
        assert process.wait(20) == 0
        counted = process.stderr.read().splitlines()[-1].split(";")[0]
    assert sum(int(word) for word in counted.split() if word.isdigit()) == len(lines)


def test_camera_settings_are_read_back():
    class Driver(dict):
        getBackendName = staticmethod(lambda: "V4L2")

        def set(self, key, value):
            self[key] = min(value, 500)

    configure(driver := Driver(), CameraSettings(exposure=150))
    assert driver == {cv2.CAP_PROP_AUTO_EXPOSURE: 1, cv2.CAP_PROP_EXPOSURE: 150}
    with pytest.raises(LineError, match="exposure 900 but reports 500"):
        configure(driver, CameraSettings(exposure=900))


def test_a_new_calibration_is_taken_up_and_a_broken_one_is_not(stream, models, model_copy):
    with station_on(stream.url, models) as (station, verdicts):
        calibrate(Scorer(model_copy), method=Manual(gamma=1e6))
        until(lambda: verdicts and verdicts[-1].outcome.gamma == 1e6)
        (model_copy / "calibration.json").write_text("{")
        until(lambda: "calibration" in station.alarms.active)
        count = len(verdicts)
        until(lambda: len(verdicts) > count)
        assert (verdicts[-1].outcome.verdict, verdicts[-1].outcome.gamma) == ("reject", 1e6)


def test_drift_is_noticed_and_a_few_defects_are_not_drift(scorer, data, bad):
    drift, results = (
        Drift(scorer.threshold.reference),
        scorer.score_batch(scorer.frames(data / "site")),
    )
    assert not any(drift.observe(result) for result in [*results, *[scorer.score(bad)] * 3])
    dimmer = [drift.observe(replace(r, brightness=0.8 * r.brightness)) for r in results]
    assert dimmer[-1].startswith("brightness")


def test_a_stuck_output_loses_verdicts_but_never_stalls(stream, models):
    released = threading.Event()
    with station_on(stream.url, models) as (station, verdicts):
        station.outputs.append(Output("stuck", lambda _: released.wait(), lambda v: v, 2))
        until(lambda: station.status()["lost"]["stuck"] > 3 and "stuck" in station.alarms.active)
        released.set()
        until(lambda: "stuck" not in station.alarms.active)
    assert len(verdicts) > 6


def test_the_reject_cap_holds_across_restarts_and_a_full_disk(
    stream, models, bad, tmp_path, monkeypatch
):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    stream.frame, folder, cap = bad, tmp_path / "rejects", 1_000_000
    parts.save(bad, mine := folder / "gpnd-reject-mine.png")
    for _ in range(2):
        with station_on(stream.url, models) as (station, verdicts):
            station.outputs.append(RejectArchive(folder, cap).output())
            until(lambda: len(verdicts) > 8)
        assert cap / 2 < sum(p.stat().st_size for p in folder.iterdir() if p != mine) <= cap
    assert mine.exists()
    monkeypatch.setattr(os, "fsync", full)
    with station_on(stream.url, models) as (station, verdicts):
        station.outputs.append(RejectArchive(folder, cap).output())
        until(lambda: "No space" in station.alarms.active.get("rejects", ""))
        now = time.monotonic()
        until(lambda: verdicts and verdicts[-1].decided > now)
        assert verdicts[-1].outcome.verdict == "reject"


@pytest.mark.parametrize(
    "url",
    [
        "http://cam/v.cgi?user=a&pwd=Adm@hunter2",
        "rtsp://cam/password=A@hunter2",
        "cam/v?pwd=hunter2",
    ],
)
def test_a_password_outside_the_user_part_is_hidden_too(url):
    assert "hunter2" not in redacted(url)


def test_a_failed_lamp_is_not_healthy(stream, models):
    stream.frame = np.zeros_like(stream.frame)
    with station_on(stream.url, models) as (station, _):
        assert "too dark" in until(lambda: station.alarms.active.get("frames"))
        assert not station.status()["healthy"]


def test_a_recording_waits_for_its_outputs(image_model, conveyor):
    written = []
    with open_source(conveyor / "video.avi") as source:
        station = Station(source, Models({"part": image_model}))
        slow = Output(
            "slow", lambda n: (time.sleep(0.02), written.append(n)), lambda v: v.number, 16
        )
        station.outputs.append(slow)
        assert [verdict.number for verdict in station.verdicts()] == written


def test_a_source_may_reuse_its_buffer(models, good, bad):
    class Sdk(Source):
        name, buffer, frames = "sdk", np.empty_like(good), iter([bad, good])

        def get(self, timeout_s):
            self.buffer[:] = next(self.frames)
            return Shot(self.name, 1, self.buffer)

    station = Station(Sdk(), models)
    rejected, _ = *station.step(0), *station.step(0)
    assert (rejected.shot.image == bad).all()


def test_a_stream_that_stays_behind_its_timestamps_is_reconnected():
    class Lagging:
        has_timestamps = True

        def __init__(self):
            connections.append(self)
            self.count, self.closed = 0, False

        def read(self):
            time.sleep(0.01)
            self.count += 1
            is_behind = self is connections[0] and feed_settled.is_set()
            return np.array([self.count]), time.monotonic() - 5 * is_behind

        def close(self):
            self.closed = True

    connections, feed_settled = [], threading.Event()
    with Feed("lagging", Lagging, stall_s=0.5) as feed:
        feed.expect_triggers()
        feed_settled.set()
        until(lambda: (shot := feed.get(1)) and shot.arrived - shot.not_before > 4)
        assert "lags" in until(lambda: (shot := feed.get(1)) and shot.error)
        until(lambda: len(connections) > 1)
    assert connections[0].closed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--gate-box", "1,2,3"], "expected X,Y,W,H"),
        (["--gate-box", "1,2,30,40"], "goes with --empty"),
        (["--gate-box", "400,0,200,100", "--pick", "presence", "--empty", "empty.png"], "box"),
        (["--sequence-in-name", "{sequence}.png"], "goes with --pick trigger"),
    ],
)
def test_options_that_cannot_work_are_refused(conveyor, tmp_path, options, message):
    arguments = ["--camera", "video.avi", "--out", tmp_path, *options]
    done = command("gpnd-runtime", "capture", *arguments, cwd=conveyor)
    assert done.returncode == 2
    assert message in done.stderr
