"""Real `watch` processes. A bad part is in view, and a good part's picture turns up instead."""

import itertools
import os
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pytest

from calibration.calibrate import calibrate
from calibration.methods import Manual
from runtime import Scorer
from runtime.inputs.decoding import encode_image
from runtime.line.plc.modbus import TRIGGER
from tests.support import free_port, until

from ..rig import paused, watching

PATIENT = ["--deadline", 9, "--dwell", 9]
LURE_S = 0.5  # long enough for the station to take a picture that it should not
NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def model(patch_model, scorer, good, bad, tmp_path_factory):
    folder = shutil.copytree(patch_model, tmp_path_factory.mktemp("line") / "model")
    middle = (scorer.score(good).log_density + scorer.score(bad).log_density) / 2
    calibrate(Scorer(folder), method=Manual(gamma=middle))
    return folder


@pytest.fixture(scope="module")
def hot(model, tmp_path_factory):
    """One process for several tests, each of which leaves it in step."""
    (folder := tmp_path_factory.mktemp("share") / "in").mkdir()
    (folder / "done").mkdir()
    with watching(model, folder, "--deadline", 3, "--dwell", 3) as (_, plc):
        yield folder, plc


def drop(folder, frame, skew_s=0):
    (path := folder / f"{next(NUMBERS)}.png").write_bytes(encode_image(frame))
    os.utime(path, (time.time() + skew_s,) * 2)
    return path


def judge(hot, frame, lure=None):
    """Trigger, run `lure`, and only then deliver the part's own picture."""
    folder, plc = hot
    plc.fire(next(NUMBERS))
    if lure:
        time.sleep(0.15)  # the station has looked at the folder since the trigger
        lure()
        time.sleep(LURE_S)
    path = drop(folder, frame)
    return plc.answer()[0], path


@pytest.mark.parametrize(
    ("move", "place"), [(os.rename, "old_{}"), (os.rename, "done/{}"), (shutil.copy, "done/{}")]
)
def test_the_last_picture_is_moved_during_the_next_trigger(hot, good, bad, move, place):
    answer, last = judge(hot, good)
    assert answer == "pass"
    assert judge(hot, bad, lambda: move(last, hot[0] / place.format(last.name)))[0] == "reject"


def test_the_writers_clock_is_ahead(hot, good, bad):
    drop(hot[0], good, skew_s=5)
    assert judge(hot, bad, lambda: None)[0] == "reject"


def test_the_previous_upload_ends_during_the_next_trigger(hot, good, bad):
    (folder, plc), content = hot, encode_image(good)
    plc.fire(1)
    with (folder / "slow.png").open("wb", buffering=0) as upload:
        upload.write(content[:9000])
        assert plc.answer() == ("fault", 1)
        assert judge(hot, bad, lambda: upload.write(content[9000:]))[0] == "reject"


def test_a_missing_picture_comes_during_the_next_trigger(hot, good, bad):
    folder, plc = hot
    assert plc.ask(1) == ("fault", 1)
    assert judge(hot, good)[0] == "fault"
    drop(folder, bad)
    until(lambda: not plc.status()["alarm"])
    assert judge(hot, good)[0] == "pass"


def test_a_share_drops_out_and_returns(hot, good, bad):
    folder, plc = hot
    assert judge(hot, good)[0] == "pass"
    away = folder.rename(folder.with_name("away"))
    until(lambda: plc.status()["alarm"])
    folder.mkdir()  # as a mount point is left behind
    until(lambda: not plc.status()["alarm"])
    drop(away, good, skew_s=-86400)
    assert judge(hot, bad, lambda: away.rename(folder))[0] == "reject"


def test_pictures_are_paired_by_the_sequence_in_their_names(model, good, bad, tmp_path):
    with watching(model, tmp_path, *PATIENT, "--sequence-in-name", "p{sequence}.png") as (_, plc):
        plc.fire(8)
        (tmp_path / "p7.png").write_bytes(encode_image(good))
        (tmp_path / "p8.png").write_bytes(encode_image(bad))
        assert plc.answer() == ("reject", 8)


def test_a_link_holds_frames_and_catches_up(model, stream, good, bad):
    with watching(model, stream.url, *PATIENT, "--trigger-delay", 0.2) as (_, plc):
        assert plc.ask(1) == ("pass", 1)
        stream.held = True
        time.sleep(0.6)
        stream.frame = bad
        plc.fire(2)
        time.sleep(0.3)
        stream.held = False
        assert plc.answer() == ("reject", 2)


@pytest.mark.parametrize("part_stays", [True, False])
def test_a_trigger_comes_while_the_process_is_paused(model, stream, good, bad, part_stays):
    options = ["--deadline", 9, "--dwell", 9 if part_stays else 1]
    with watching(model, stream.url, *options) as (process, plc):
        plc.write_register(TRIGGER, 0)
        trigger = threading.Thread(target=plc.write_registers, args=(TRIGGER, [1, 1]))
        with paused(process):
            time.sleep(1.3 if part_stays else 0.1)
            stream.frame = bad
            trigger.start()
            time.sleep(0.2 if part_stays else 1.4)
            stream.frame = bad if part_stays else good
        trigger.join()
        assert plc.answer() == ("reject" if part_stays else "fault", 1)


@contextmanager
def h264_stream(frame):
    """FFmpeg serves `frame` at 10 fps, with timestamps and no latency of its own."""
    if not (ffmpeg := shutil.which("ffmpeg")):
        pytest.skip("ffmpeg is not installed")
    stream = SimpleNamespace(frame=frame, url=f"tcp://127.0.0.1:{free_port()}")
    options = "-v quiet -probesize 32 -f rawvideo -pix_fmt bgr24 -s {1}x{0} -r 10 -i - -threads 1"
    options += " -c:v libx264 -preset ultrafast -tune zerolatency -qp 4 -flush_packets 1"
    options += " -f flv {url}?listen"
    arguments = [ffmpeg, *options.format(*frame.shape, url=stream.url).split()]

    def feed(pipe):
        random = np.random.default_rng(0)
        with suppress(OSError, ValueError):
            while True:
                time.sleep(0.1 - time.monotonic() % 0.1)
                noisy = stream.frame.copy()
                noisy[:8, :8] += random.integers(0, 5, (8, 8, 1), np.uint8)
                pipe.write(noisy.tobytes())

    with subprocess.Popen(arguments, stdin=subprocess.PIPE, bufsize=0) as process:
        threading.Thread(target=feed, args=(process.stdin,), daemon=True).start()
        try:
            yield stream
        finally:
            process.kill()


def test_a_decoder_holds_no_frames_back_on_a_pc_with_many_cpus(model, good, bad):
    options, many = [*PATIENT, "--trigger-delay", 0.5], {"OPENCV_FFMPEG_THREADS": "16"}
    with h264_stream(good) as stream, watching(model, stream.url, *options, env=many) as (_, plc):
        assert plc.ask(1) == ("pass", 1)
        stream.frame = bad
        assert plc.ask(2) == ("reject", 2)
