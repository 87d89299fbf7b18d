"""The installed commands with no PyTorch, on stored models. scripts/test-floors runs these."""

import json
import shutil
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from examples import parts
from tests.support import ROOT, command, free_port, listening, records, running, until

STORED = ROOT / "tests/formats/2/patch"
SCORES = json.loads((STORED / "expected.json").read_text())["scores"]

pytestmark = pytest.mark.skipif(bool(find_spec("torch")), reason="scripts/test-floors runs it")
needs_line = pytest.mark.skipif(not find_spec("fastapi"), reason="needs the extra line")


def test_plain_install_calibrates_reports_and_scores(tmp_path):
    shutil.copytree(STORED / "model", tmp_path / "model")
    for seed in range(30):
        photo = parts.draw_part(np.random.default_rng(seed))[0]
        small = cv2.resize(photo, (120, 90), interpolation=cv2.INTER_AREA)
        parts.save(small, tmp_path / f"good/{seed}.png")
    done = command("gpnd-calibrate", "--good", "good", "--report", "report.html", cwd=tmp_path)
    assert done.returncode == 0 and (tmp_path / "report.html").exists(), done.stderr
    done = command("gpnd-runtime", "score", STORED / "inputs", "--format", "jsonl", cwd=tmp_path)
    results = records(done)
    assert [each["log_density"] for each in results] == pytest.approx(list(SCORES.values()), 2e-3)
    calibration = json.loads((tmp_path / "model/calibration.json").read_text())
    assert results[0]["gamma"] == calibration["current"]["gamma"]


def test_plain_install_records_and_finds(tmp_path):
    station = "--model", STORED / "model", "--camera", STORED / "inputs", "--count", len(SCORES)
    command("gpnd-runtime", "watch", *station, "--record", tmp_path)
    options = "--record", tmp_path, "--part", "good", "--format", "jsonl"
    (found,) = records(command("gpnd-runtime", "find", *options))
    assert (tmp_path / found["picture"]).read_bytes() == (STORED / "inputs/good.png").read_bytes()


@pytest.mark.skipif(bool(find_spec("fastapi")), reason="needs an install with no extras")
def test_plain_install_names_the_extra_that_is_missing():
    model = "--model", STORED / "model"
    for extra, arguments in {
        "line": ["gpnd-runtime", "serve", *model],
        "genicam": ["gpnd-runtime", "watch", *model, "--camera", "genicam://1"],
        "opcua": ["gpnd-runtime", "watch", *model, "--camera", STORED / "inputs", "--opcua", 0],
        "train": ["gpnd-train", STORED / "inputs"],
    }.items():
        assert f'".[{extra}]"' in command(*arguments).stderr


@needs_line
def test_a_photo_is_scored_by_http():
    from tests.runtime.line.rig import call

    options = "--model", STORED / "model", "--http", (port := free_port())
    with running("gpnd-runtime", "serve", *options):
        until(lambda: listening(port))
        photo = (STORED / "inputs/good.png").read_bytes()
        status, result = call(port, "POST", "/score", photo, content_type="image/png")
        assert (status, result["log_density"]) == (200, pytest.approx(SCORES["good.png"], 2e-3))
        assert call(port, "GET", "/metrics")[0] == 200


@needs_line
def test_a_station_answers_a_plc_and_shows_its_page():
    from tests.runtime.line.rig import Stream, call, watching

    stream = Stream(cv2.imread(STORED / "inputs/good.png"))
    options = "--deadline", 30, "--dwell", 30, "--http", (port := free_port())
    with watching(STORED / "model", stream.url, *options) as (_, plc):
        assert plc.ask(7) == ("pass", 7)
        assert call(port, "GET", "/")[0] == call(port, "GET", "/health")[0] == 200
    stream.close()
