"""The commands, as real processes."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys

import pytest

from examples.parts import save

from .support import ROOT, command, records


def test_score_exit_codes_and_json_lines(patch_model, good, bad, tmp_path):
    def score(*paths):
        done = command("gpnd-runtime", "score", "--model", patch_model, "--format", "jsonl", *paths)
        return done.returncode, records(done)

    save(good, tmp_path / "a.png")
    assert score(tmp_path)[0] == 0
    save(bad, tmp_path / "c.png")
    assert score(tmp_path)[0] == 1
    (tmp_path / "b.png").touch()
    (tmp_path / "nothing").mkdir()
    code, lines = score(tmp_path, tmp_path / "nothing")
    assert (code, [line["verdict"] for line in lines]) == (2, ["pass", "error", "reject", "error"])
    assert all({"source", "verdict", "log_density", "gamma"} <= line.keys() for line in lines)
    assert "empty" in lines[1]["error"]


def test_names_stay_text_and_overlays_never_collide(patch_model, bad, tmp_path):
    names = ["=1+1.png", "a/x.png", "b/x.png", "line\nbreak\x1b[2J.png", os.fsdecode(b"\xff.png")]
    for name in names:
        save(bad, tmp_path / name)
    options = {"cwd": tmp_path, "env": os.environ | {"GPND_MODEL": str(patch_model)}}
    done = command(
        "gpnd-runtime", "score", "--format", "csv", "--overlays", "out", *names, **options
    )
    sources = [row["source"] for row in csv.DictReader(io.StringIO(done.stdout))]
    assert sources == ["'=1+1.png", "a/x.png", "b/x.png", r"line\nbreak\x1b[2J.png", r"\udcff.png"]
    assert len(list((tmp_path / "out").iterdir())) == 5
    assert len(command("gpnd-runtime", "score", *names, **options).stdout.splitlines()) == 6


def test_info_and_bench(patch_model):
    info = json.loads(
        command("gpnd-runtime", "info", "--model", patch_model, "--format", "json").stdout
    )
    assert (info["kind"], info["provisional"]) == ("patch", True)
    assert info["provider"].endswith("ExecutionProvider")
    lines = command(
        "gpnd-runtime", "bench", "--model", patch_model, "--runs", 3
    ).stdout.splitlines()
    times = {line[:12].strip(): list(map(float, line[12:].split())) for line in lines[1:]}
    assert {"prepare", "features", "jacobian", "svd", "total"} <= times.keys()
    assert all(p50 <= p99 <= most for p50, p99, most in times.values())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gpnd-runtime score a.png --model nowhere", "no model folder"),
        ("gpnd-runtime watch --camera 63", "cannot open camera 63"),
        ("gpnd-runtime watch --camera gone.avi", "gone.avi is not"),
        ("gpnd-runtime watch --camera . --pick presence", "--empty"),
        ("gpnd-runtime serve --http 0.0.0.0:0", "needs a token"),
        ("gpnd-calibrate --good . --gamma 1 --best-f1", "choose one way"),
        ("gpnd-evaluate .", "test/good"),
        ("gpnd-train . --steps 0", "steps"),
        ("gpnd-train .", "no images"),
        ("gpnd-export --checkpoint run.pt --out new", "no checkpoint"),
    ],
)
def test_a_mistake_ends_in_a_message(image_model, tmp_path, arguments, cause):
    env = os.environ | {"GPND_MODEL": str(image_model), "GPND_TOKEN": ""}
    done = command(*arguments.split(), cwd=tmp_path, env=env)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_an_archive_is_rescored_by_several_processes(image_model, data):
    arguments = [sys.executable, "-m", "examples.rescore", image_model, data / "test"]
    lines = subprocess.check_output(arguments, cwd=ROOT, text=True).splitlines()
    assert len({json.loads(line)["source"] for line in lines}) == 24


def test_a_wheel_runs_the_lines_side_with_no_torch(model_copy, data, tmp_path):
    def run(*arguments):
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    assert run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT).returncode == 0
    assert run(sys.executable, "-m", "venv", "line").returncode == 0
    scripts = tmp_path / "line/bin"
    installed = run(scripts / "pip", "install", "--no-compile", *tmp_path.glob("gpnd-*.whl"))
    assert installed.returncode == 0, installed.stderr
    assert run(scripts / "python", "-c", "import torch").returncode == 1
    calibrated = run(scripts / "gpnd-calibrate", "--good", data / "site", "--report", "report.html")
    assert calibrated.returncode == 0, calibrated.stderr
    assert run(scripts / "gpnd-runtime", "score", data / "test/stain").stdout.count("reject ") == 3
    assert '".[line]"' in run(scripts / "gpnd-runtime", "serve").stderr
    assert '".[train]"' in run(scripts / "gpnd-train", data / "site").stderr
    shutil.rmtree(tmp_path / "line")
