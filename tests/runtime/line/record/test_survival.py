"""Real processes: a kill, a restart on a hot folder, and a full disk."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from runtime.inputs.decoding import encode_image
from runtime.line.record.reading import LineRecord
from runtime.line.settings import CameraSetup, LineSettings
from runtime.line.shots import LineError
from tests.support import ROOT, command, records, running

from .bench import BAD, GOOD, MODEL, Bench

WATCH = "gpnd-runtime", "watch", "--model", MODEL, "--format", "jsonl"


def test_a_kill_loses_no_more_than_the_last_second(tmp_path):
    (hot := tmp_path / "hot").mkdir()
    content, record = encode_image(BAD), LineRecord(tmp_path / "record")
    for number in range(1500):  # enough to be busy at the kill
        (hot / f"{number}.png").write_bytes(content)
    with running(*WATCH, "--camera", hot, "--record", record.folder) as process:
        printed = [json.loads(process.stdout.readline())["id"] for _ in range(20)]
        time.sleep(1)
        process.kill()
    assert [each["id"] for each in record.find(limit=len(printed))] == printed
    with Bench(record.folder) as bench:
        bench.judge("pass")
    with closing(sqlite3.connect(record.folder / "record.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    counted = {record.file(each) for each in record.find()}
    assert set(record.folder.glob("pictures/*/*")) <= counted


def test_a_file_is_kept_once_across_restarts(tmp_path):
    (hot := tmp_path / "hot").mkdir()
    files = {"a.jpg": encode_image(BAD, ".jpg"), "b.png": encode_image(GOOD), "c.png": b"broken"}
    record, rejects = LineRecord(tmp_path / "record"), tmp_path / "rejects"
    options = "--camera", hot, "--stall", 0.3, "--record", record.folder, "--rejects", rejects

    def run(new):
        for name, content in new.items():
            (hot / name).write_bytes(content)
        assert records(command(*WATCH, *options, "--count", len(list(hot.iterdir()))))
        kept = [(each["part"], record.file(each).read_bytes()) for each in record.find()]
        return sorted(kept), sorted(path.stem.split("-part-")[1] for path in rejects.glob("*.png"))

    once = [(name[0], content) for name, content in files.items()]
    assert run(files) == (once, ["a"])
    for path in rejects.glob("gpnd-*"):  # as the cap does
        path.unlink()
    again = {"b.png": encode_image(BAD), "d.jpg": files["a.jpg"]}
    expected = sorted([*once, *((name[0], content) for name, content in again.items())])
    assert run(again) == (expected, ["b", "d"])


def test_a_file_that_no_model_judged_is_recorded_again_when_one_does(tmp_path):
    with Bench(tmp_path) as bench:
        for shown in "error", "error", "pass", "reject", "error":
            bench.judge(shown, backlog=True, fingerprint="one file")
        bench.judge("reject", fingerprint="one file")  # live, so it is a part of its own
    assert [each["verdict"] for each in bench.record.find()] == ["error", "pass", "reject"]


def test_a_full_disk_is_an_alarm_that_clears(tmp_path):
    mount = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=3m none "$0" && "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    script = sys.executable, "-m", f"{__package__}.on_a_small_disk", tmp_path
    done = subprocess.run([*mount, *script], cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_the_record_may_not_lie_in_a_hot_folder(tmp_path):
    (hot := tmp_path / "hot").mkdir()
    (tmp_path / "link").symlink_to(hot)
    for folder in hot, hot / "record", tmp_path / "link/record":
        with pytest.raises(LineError, match="inside the hot folder"):
            LineSettings((CameraSetup(str(hot)),), record=folder)
    LineSettings((CameraSetup(str(hot)),), record=tmp_path)
