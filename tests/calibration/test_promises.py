"""What a threshold promises is stored, shown and checked, and what other values would do."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from calibration.calibrate import calibrate
from calibration.cli import calibrate_command
from calibration.evaluate import evaluate
from calibration.methods import Default, FalseReject, Manual
from calibration.statistics.trade_off import trade_offs
from runtime import Scorer
from tests.support import ROOT

from .assessed import assessed, press

FORMATS = ROOT / "tests/formats"


def test_a_stored_miss_rate_promise_is_shown(tmp_path):
    model = shutil.copytree(FORMATS / "1/vector/model", tmp_path / "model")
    shutil.copy(FORMATS / "2/calibration/miss-rate.json", model / "calibration.json")
    table = evaluate(Scorer(model), FORMATS / "1/vector/inputs", None).as_table()
    assert "at most 40% of defective parts are missed, with 90% confidence; set on 5" in table


def test_the_command_stores_a_miss_rate_and_prints_values_of_gamma_that_can_be_typed(tmp_path):
    model, good, bad = press(tmp_path)
    given = ["--model", model, "--good", good, "--defective", bad, "--force"]

    def run(*options):
        return CliRunner().invoke(calibrate_command, list(map(str, [*given, *options]))).stdout

    table = run("--miss-rate", 0.2, "--confidence", 0.9).split("\n\n")[1].splitlines()
    assert (Scorer(model).threshold.miss_rate, Scorer(model).threshold.confidence) == (0.2, 0.9)
    assert table[0].split() == ["gamma", "false", "rejects", "misses"]
    rows = [line.split() for line in table[1:] if "this one" not in line]
    assert len(rows) == len(table) - 2 >= 4
    for gamma, false_rejects, _, _, _, misses, *_ in rows:
        found = json.loads(run("--gamma", gamma, "--dry-run", "--format", "json"))
        counts = found["false_rejects"]["errors"], found["misses"]["errors"]
        assert counts == (int(false_rejects), int(misses))


def test_other_values_of_gamma_are_given_for_one_label_alone():
    scores, none = np.arange(100) + 0.456, np.array([])
    assert [r.false_rejects.errors for r in trade_offs(scores, none, 3)] == [0, 1, 2, 3, 5, 10, 20]
    assert [r.misses.errors for r in trade_offs(none, scores, 97)] == [20, 10, 5, 3, 2, 1, 0]
    assert trade_offs(none, none, 0) == []


@pytest.mark.parametrize(
    ("rejected", "words"), [(5, None), (6, "may be chance"), (12, "chance is unlikely")]
)
def test_a_rate_above_its_promise_is_flagged(rejected, words):
    scores = [-1] * rejected + [1] * (100 - rejected)
    for key, found in {
        "false_rejects": assessed(good=scores, false_reject=0.05),
        "misses": assessed(defective=np.negative(scores), miss_rate=0.05),
        "good_reviews": assessed(good=scores, gamma=-2, review=0.05, review_gamma=0),
    }.items():
        assert list(found.as_dict()["above_promise"]) == ([key] if words else [])
        assert ("ABOVE THE PROMISE" in found.as_table()) == bool(words)
        assert not words or words in str(found.breaches[key])


@pytest.mark.parametrize(
    "method", [Default(), FalseReject(), FalseReject(rate=0.0595), Manual(gamma=-99)]
)
def test_a_calibration_does_not_break_the_promise_that_it_makes(method, tmp_path):
    model, good, _ = press(tmp_path)
    assert not calibrate(Scorer(model), good, method=method, review=0.0995).breaches


def test_a_defect_for_review_is_counted_apart_and_is_no_miss():
    found = assessed([-1, 1, 3, 3], [-1, 1, 1, 3], review=0.3, review_gamma=2)
    counts = {key: rate.errors for key, rate in found.rates.items()}
    assert counts == {"false_rejects": 1, "misses": 1, "good_reviews": 1, "defective_reviews": 2}
    assert found.misses_by_kind["bad"].errors == 1
    steered = replace(found, cross_validated=("misses",))
    assert (steered.misses.errors, "cross-validated, before review" in steered.as_table()) == (
        3,
        True,
    )
