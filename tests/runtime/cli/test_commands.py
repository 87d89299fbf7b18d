"""The commands, as real processes."""

import csv
import io
import json
import os
import pkgutil
import tomllib

import click
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from examples.parts import save
from runtime.cli.machine.timing import time_stages
from runtime.cli.main import main
from runtime.cli.options import Command
from tests.support import ROOT, command, records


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
    command("gpnd-runtime", "score", "--overlays", "out", "a", "b/x.png", **options)
    written = {str(path.relative_to(tmp_path / "out")) for path in tmp_path.glob("out/**/*.png")}
    assert len(written) == 7
    assert {"a/x.reject.png", "a/x-2.reject.png", "b/x.reject.png", "b/x-2.reject.png"} < written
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


def test_bench_gives_the_percentiles_of_the_runs_after_the_warm_up(image_scorer, good, monkeypatch):
    totals_ms = [9000] * 5 + list(range(100, 0, -1)) + [1000]
    clock = (tick for ms in totals_ms for tick in (0, ms / 1e3, 0))
    monkeypatch.setattr("runtime.cli.machine.timing.perf_counter", lambda: next(clock))
    total = time_stages(image_scorer, [good], runs=101)["total"]
    assert (total.p50_ms, total.p99_ms, total.max_ms) == pytest.approx((51, 100, 1000))


def test_bench_makes_a_frame_that_a_small_model_accepts():
    done = CliRunner().invoke(main, f"bench --runs 1 --model '{ROOT}/tests/formats/1/image/model'")
    assert done.exit_code == 0, done.output


def test_csv_holds_all_that_a_json_line_does(patch_model, data):
    def output(format):
        arguments = [
            "score",
            "--model",
            patch_model,
            "--format",
            format,
            data / "test/stain/000.png",
        ]
        return CliRunner().invoke(main, list(map(str, arguments))).stdout

    record, (row,) = json.loads(output("jsonl")), csv.DictReader(io.StringIO(output("csv")))
    assert ",".join(row).startswith(
        "source,verdict,log_density,gamma,p_value,latency_ms,model_id,error,"
    )
    assert row.keys() >= record.keys()
    assert all(
        json.loads(row[name]) == record[name] for name in ("provisional", "terms", "regions")
    )


def all_commands():
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    for entry in map(pkgutil.resolve_name, scripts.values()):
        if isinstance(entry, click.Group):
            yield from (entry.get_command(None, name) for name in entry.list_commands(None))
        else:
            yield entry


@pytest.mark.parametrize("entry", list(all_commands()), ids=lambda entry: entry.name)
def test_no_repeated_option_is_dropped(entry):
    for option in entry.params:
        if isinstance(option, click.Option) and not option.multiple:
            given = [option.opts[0], *([] if option.is_flag else ["1"] * option.nargs)]
            done = CliRunner().invoke(entry, 2 * given)
            assert (done.exit_code, "can be given only once" in done.stderr) == (2, True), given


def test_an_option_that_takes_several_values_gets_them_all():
    several = click.Option(["--good"], multiple=True)
    entry = Command("c", params=[several], callback=lambda good: click.echo(good))
    assert CliRunner().invoke(entry, "--good a --good b").stdout == "('a', 'b')\n"


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (lambda *_: np.empty(2**60, np.uint8), "not enough memory"),
        (lambda *_: cv2.resize(np.zeros((1, 1)), (2**25, 2**25)), "not enough memory"),
        (lambda *_: 1 / 0, "unexpected ZeroDivisionError"),
    ],
)
@pytest.mark.parametrize(("place", "verdicts"), [("save_overlay", 3), ("score_paths", 0)])
def test_no_failure_exits_like_a_reject(
    image_model, data, tmp_path, monkeypatch, failure, cause, place, verdicts
):
    monkeypatch.setattr(f"runtime.cli.score.{place}", failure)
    arguments = ["score", "--model", image_model, "--overlays", tmp_path, data / "test/stain"]
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert (done.exit_code, done.stdout.count(".png")) == (2, verdicts)
    assert cause in done.stderr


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
