"""The review band."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from calibration.calibrate import calibrate, roll_back
from calibration.cli import calibrate_command
from calibration.errors import CalibrationError
from calibration.methods import Manual
from calibration.review import with_review
from runtime import Scorer
from runtime.cli.main import main
from runtime.model.calibration import Reference, Threshold
from tests.support import ROOT, table_lines


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_band_takes_its_share_of_good_parts(by_hand):
    shares = []
    for good in np.sort(np.random.default_rng(0).random((1000, 39))):  # a score is its quantile
        reference = Reference(log_density=tuple(good))
        threshold = Threshold(gamma=0.2 if by_hand else good[1], method="", reference=reference)
        shares.append(with_review(threshold, 0.1).review_gamma - threshold.gamma)
    assert np.mean(shares) == pytest.approx(0.1, abs=0.005)


@pytest.fixture
def press(tmp_path):
    (rows := tmp_path / "site.csv").write_text("\n".join(table_lines(99, seed=5)))
    return Scorer(shutil.copytree(ROOT / "tests/formats/2/vector/model", tmp_path / "model")), rows


def test_the_commands_set_show_and_signal_the_band(press):
    scorer, rows = press
    model, run = ["--model", str(scorer.folder)], CliRunner().invoke
    options = ["--good", str(rows), "--false-reject", "0.01", "--review", "0.1"]
    assert run(calibrate_command, [*model, *options]).exit_code == 0
    facts = json.loads(run(main, ["info", *model, "--format", "json"]).stdout)
    done = run(main, ["score", *model, "--format", "jsonl", str(rows)])
    assert (done.exit_code, facts["review"]) == (1, 0.1)
    assert " review, 0 reject" in done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    reviewed = [line for line in lines if line["verdict"] == "review"]
    assert len(reviewed) == 10
    assert all(line["log_density"] < line["review_gamma"] and line["reason"] for line in reviewed)


def test_the_band_stays_until_it_is_switched_off(press):
    scorer, rows = press
    calibrate(scorer, rows, review=0.1)
    gamma, top = scorer.gamma, scorer.threshold.review_gamma
    calibrate(scorer, method=Manual(gamma=top))
    assert (scorer.threshold.review, scorer.threshold.review_gamma > top) == (0.1, True)
    assessment = calibrate(scorer, rows, review=0)
    assert (scorer.gamma, scorer.threshold.review_gamma) == (gamma, None)
    assert "review" not in {frame.result.verdict for frame in assessment.good}
    assert roll_back(scorer).review == 0.1
    worst = min(scorer.score_batch(scorer.frames(rows)), key=lambda result: result.log_density)
    assert (worst.verdict, worst.at_gamma(-1e9).verdict) == ("reject", "review")


@pytest.mark.parametrize(("rate", "cause"), [(0.001, "needs 999"), (1, "below 1"), (-1, "from 0")])
def test_a_rate_that_cannot_be_kept_is_refused(press, rate, cause):
    with pytest.raises(CalibrationError, match=cause):
        calibrate(*press, review=rate)
