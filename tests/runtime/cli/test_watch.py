"""gpnd-runtime watch, as a real process."""

import json
import signal
import time

import numpy as np
import pytest

from examples import parts
from runtime.line.models import Models
from runtime.line.outputs import Output
from runtime.line.shots import redacted
from runtime.line.sources import open_source
from runtime.line.station import Station
from tests.support import command, free_port, records, running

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


def test_a_recording_waits_for_its_outputs(image_model, conveyor):
    written = []
    with open_source(conveyor / "video.avi") as source:
        station = Station(source, Models({"part": image_model}))
        slow = Output(
            "slow", lambda n: (time.sleep(0.02), written.append(n)), lambda v: v.number, 16
        )
        station.outputs.append(slow)
        assert [verdict.number for verdict in station.verdicts()] == written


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
