"""One photo, one slip or one failure must not ruin γ."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

import calibration.calibrate
from calibration.calibrate import calibrate, roll_back
from calibration.cli import calibrate_command
from calibration.cli_evaluate import evaluate_command
from calibration.errors import CalibrationError
from calibration.evaluate import evaluate
from calibration.methods import BestF1, FalseReject, Manual
from calibration.sample.refusals import resting_on_outliers
from calibration.sample.scored import Scored
from runtime import Scorer
from runtime.model.calibration import Calibration
from tests.support import ROOT, SCRIPTS, snapshot, table_lines

HEADER, *GOOD = table_lines(100, seed=5)


def with_pressure(line, change):
    cells = line.split(",")
    return ",".join([*cells[:2], f"{float(cells[2]) + change}", *cells[3:]])


@pytest.fixture
def model(vector_model, tmp_path):
    return shutil.copytree(vector_model, tmp_path / "model")


@pytest.fixture
def table(tmp_path):
    def write(name, lines):
        (tmp_path / name).write_text("\n".join([HEADER, *lines]))
        return tmp_path / name

    return write


@pytest.fixture
def defects(table):
    return table("defects.csv", [with_pressure(line, 60) for line in GOOD[50:]])


def with_strays(table, count):
    return table("site.csv", GOOD[:50] + [with_pressure(line, 900) for line in GOOD[:count]])


def run(command, model, *arguments):
    return CliRunner().invoke(command, list(map(str, ["--model", model, *arguments])))


@pytest.mark.parametrize("strays", [1, 2])
def test_strays_do_not_set_the_default_gamma(model, table, defects, strays):
    done = run(calibrate_command, model, "--good", with_strays(table, strays))
    assert (done.exit_code, "site.csv:52" in done.stderr) == (0, True)
    assert evaluate(Scorer(model), [], defects).misses.errors == 0


def test_a_gamma_that_rests_on_a_stray_takes_force(model, table):
    options, before = ["--good", with_strays(table, 1), "--false-reject", 0.02], snapshot(model)
    refused = run(calibrate_command, model, *options)
    assert (refused.exit_code, snapshot(model)) == (2, before)
    assert all(word in refused.stderr for word in ("site.csv:52", "take out", "--force"))
    assert "forced" in run(calibrate_command, model, *options, "--force").stderr
    assert not Scorer(model).threshold.provisional


def is_refused_at_1_percent(scores):
    method = FalseReject(rate=0.01)
    results = (SimpleNamespace(log_density=score, source="") for score in scores)
    good = [Scored(result, "", None, None) for result in results]
    return bool(resting_on_outliers(method, method.choose(scores, scores[:0]).gamma, good, []))


@pytest.mark.parametrize("tail", ["gumbel", "exponential"])
def test_a_long_tail_of_good_scores_is_accepted_and_gross_strays_in_it_are_not(tail):
    draws = -getattr(np.random.default_rng(0), tail)(size=(200, 150))
    assert np.mean([is_refused_at_1_percent(scores) for scores in draws]) < 0.03
    for strays in [-25], [-60, -35, -20, -12]:
        assert all(is_refused_at_1_percent(np.append(scores, strays)) for scores in draws)


def test_a_stray_matters_only_where_it_lowers_gamma(model, table):
    scorer, site = Scorer(model), with_strays(table, 1)
    calibrate(scorer, site, method=FalseReject(rate=0.1))
    calibrate(scorer, site, method=Manual(gamma=-1e9))
    worse = table("worse.csv", [with_pressure(line, 1e5) for line in GOOD[50:]])
    with pytest.raises(CalibrationError, match="rests on 1"):
        calibrate(scorer, site, worse, method=BestF1())


def test_a_gamma_that_frees_most_known_defects_takes_force(model, defects):
    scorer = Scorer(model)
    scores = np.sort([result.log_density for result in scorer.score_batch(scorer.frames(defects))])
    with pytest.raises(CalibrationError, match=r"passes 26 of the 50 .* --force"):
        calibrate(scorer, None, defects, method=Manual(gamma=scores[24]))
    assert Scorer(model).threshold.provisional
    calibrate(scorer, None, defects, method=Manual(gamma=scores[25]))
    calibrate(scorer, None, defects, method=Manual(gamma=scores[0]), force=True)
    assert Scorer(model).gamma == scores[0]


def test_an_unwritable_report_leaves_gamma(model):
    before = snapshot(model)
    done = run(calibrate_command, model, "--gamma", 1, "--report", model / "seen.txt/report.html")
    assert (done.exit_code, snapshot(model)) == (2, before)


def test_a_full_output_leaves_gamma_and_no_report(model, tmp_path):
    calibrate(Scorer(model), method=Manual(gamma=1))
    before = snapshot(model)
    for options in ["--gamma", "2", "--report", tmp_path / "report.html"], ["--rollback"]:
        with open("/dev/full", "w") as full:  # noqa: PTH123
            arguments = [SCRIPTS / "gpnd-calibrate", "--model", model, *options]
            assert subprocess.run(arguments, stdout=full, check=False).returncode
    assert (snapshot(model), (tmp_path / "report.html").exists()) == (before, False)


def test_calibrations_at_once_lose_no_history(model):
    scorer, start = Scorer(model), Barrier(8)

    def change(number):
        start.wait()
        calibrate(scorer, method=Manual(gamma=number))
        if number % 2:
            roll_back(scorer)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(change, range(8)))
    stored = Calibration.read(model, scorer.model_id)
    kept = (*stored.history[1:], stored.current, *stored.withdrawn)
    assert sorted(each.gamma for each in kept) == list(range(8))


def test_another_process_holds_the_model_until_it_is_killed(model, monkeypatch):
    program = (
        "from calibration.calibrate import *; from calibration.methods import Manual;"
        f"calibrate(Scorer({str(model)!r}), method=Manual(gamma=1), announce=lambda _: input('!'))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, **pipes) as other:
        assert other.stdout.read(1) == b"!"
        with monkeypatch.context() as patch, pytest.raises(CalibrationError, match="another"):
            patch.setattr(calibration.calibrate, "_WAIT_S", 0.1)
            calibrate(Scorer(model), method=Manual(gamma=2))
        other.kill()
        other.wait()
    assert calibrate(Scorer(model), method=Manual(gamma=2)).gamma == Scorer(model).gamma == 2


@pytest.mark.parametrize("command", [calibrate_command, evaluate_command])
def test_repeated_folders_all_count_and_each_once(command, model, table, defects):
    first, second = table("a.csv", GOOD[:30]), table("b.csv", GOOD[30:50])
    more = table("more.csv", [with_pressure(GOOD[0], 70)])
    good = ["--good", first, "--good", second, "--good", first]
    done = run(command, model, *good, "--defective", defects, "--defective", more, "--format=json")
    found = json.loads(done.stdout)
    assert (found["false_rejects"]["count"], found["misses"]["count"]) == (50, 51)


def test_evaluation_leaves_out_what_set_gamma(model, table, defects):
    scorer, site = Scorer(model), table("site.csv", GOOD[:50])
    calibrate(scorer, site, defects, method=BestF1())
    with pytest.raises(CalibrationError, match="left out 100 that set gamma"):
        evaluate(scorer, site, defects)
    calibrate(scorer, site, defects)  # now the defects only check γ
    found = evaluate(scorer, table("all.csv", GOOD), defects)
    assert (found.false_rejects.count, found.misses.count) == (50, 50)
    calibrate(scorer, method=Manual(gamma=0))
    assert evaluate(scorer, site, None).false_rejects.count == 50
