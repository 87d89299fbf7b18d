"""Teaching defects, and the life of a lesson in calibration.json."""

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from calibration.calibrate import calibrate, roll_back
from calibration.comparison import compare
from calibration.errors import CalibrationError
from calibration.evaluate import evaluate
from calibration.methods import Manual
from calibration.teaching.photos import Shelf, ToTeach
from examples.parts import FAINT, draw_part
from runtime import Scorer
from runtime.cli.main import main
from runtime.line.health.alarms import Alarms
from runtime.line.models import CalibrationWatch
from tests.support import ROOT, snapshot

from .conftest import copy_of, drawn, saved

WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "timm", "onnx", "sklearn", "training", "export"]))
from calibration.cli import calibrate_command
calibrate_command()
"""


def test_a_missed_defect_is_caught_named_and_outlined(knows_tarnish):
    missed = knows_tarnish.assessment.preview.errors["defective"]
    assert missed["now"].errors >= missed["taught"].errors + 3
    assert missed["taught"].errors <= 2
    scorer, random = Scorer(knows_tarnish.folder), np.random.default_rng(3)
    photos, masks = zip(*(draw_part(random, FAINT) for _ in range(6)), strict=True)
    results = scorer.score_batch(photos)
    assert sum(result.resembles == FAINT for result in results) >= 4
    for result, mask in zip(results, masks, strict=True):
        assert sum(result.parts.values()) == pytest.approx(result.log_density)
        if result.resembles:
            assert result.heatmap[mask > 0].max() >= max(1, 0.9 * result.heatmap.max())


def test_a_lesson_only_adds_evidence_and_names_no_other_kind(knows_tarnish, scorer):
    photos = drawn(3) + drawn(3, "missing_hole")
    results = Scorer(knows_tarnish.folder).score_batch(photos)
    for before, after in zip(scorer.score_batch(photos), results, strict=True):
        assert after.parts["taught"] <= 0
        assert after.log_density - after.parts["taught"] == pytest.approx(before.log_density)
    assert {(result.verdict, result.resembles) for result in results[3:]} == {("reject", None)}


def test_calibrating_again_keeps_the_lesson_and_its_gamma(knows_tarnish, site, tmp_path):
    scorer = copy_of(knows_tarnish.folder, tmp_path)
    gamma, taught = scorer.gamma, scorer.calibration.taught
    in_sample = [result.log_density for result in scorer.score_batch(site)]
    assessment = calibrate(scorer, site + drawn(2, FAINT))
    assert (scorer.gamma, scorer.calibration.taught) == (pytest.approx(gamma), taught)
    assert np.mean(scorer.threshold.reference.log_density) < np.mean(in_sample)
    assert any("2 that are photos of lessons" in str(each) for each in assessment.findings)
    calibrate(scorer, method=Manual(gamma=gamma))
    assert (scorer.calibration.taught, len(scorer.calibration.teachings)) == (taught, 1)
    with pytest.raises(CalibrationError, match="photos of lessons"):
        evaluate(scorer, [], drawn(1, FAINT))


def test_an_evaluation_lists_the_lessons_and_counts_no_copy_of_their_photos(
    knows_tarnish, tmp_path
):
    scorer, untaught = Scorer(knows_tarnish.folder), Scorer(ROOT / "tests/formats/2/patch/model")
    cv2.imwrite(str(copy := tmp_path / "copy.jpg"), drawn(1, FAINT)[0])
    assessment = evaluate(scorer, drawn(1, None, 9), [copy, *drawn(1, FAINT, 9)])
    assert assessment.misses.count == 1
    (lesson,) = assessment.as_dict()["lessons"]
    assert lesson == {"taught_as": "defective", "kind": FAINT, "photos": 8, "date": lesson["date"]}
    comparison = compare(scorer, untaught, drawn(1, None, 9), None)
    for text in (assessment.as_table(), comparison.as_table()):
        assert f"8 photos as defective ({FAINT})" in text


@pytest.mark.parametrize(("count_near_copies", "new"), [(False, 1), (True, 3)])
def test_near_copies_are_taught_only_on_request(knows_tarnish, count_near_copies, new):
    taught, untaught = drawn(1, FAINT)[0], drawn(1, FAINT, 9)[0]
    photos = [taught, taught | 1, untaught, untaught | 1]
    shelf = Shelf(Scorer(knows_tarnish.folder))
    assert len(ToTeach.read(shelf, photos, "defective", count_near_copies).new) == new


def test_the_command_adds_lessons_without_torch_and_takes_them_back(knows_tarnish, data, tmp_path):
    scorer = copy_of(knows_tarnish.folder, tmp_path)
    watch, before = CalibrationWatch(scorer), snapshot(scorer.folder)
    saved(drawn(2, "scratch"), tmp_path / "escapes/scratch/camera 1")
    saved(drawn(1, FAINT), tmp_path / "escapes" / FAINT)
    options = "--model", "model", "--good", data / "site", "--teach-defective", "escapes"
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, *options, "--threads", "1"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "with the new lessons" in done.stdout
    assert "1 photos were taught as defective before" in done.stderr
    assert f"which is taught 8 photos as defective ({FAINT}), 2 photos" in done.stderr
    after = snapshot(scorer.folder)
    assert [name for name in after if after[name] != before[name]] == ["calibration.json"]
    model, run = ["--model", str(scorer.folder)], CliRunner().invoke
    lessons = json.loads(run(main, ["info", *model, "--format", "json"]).stdout)["lessons"]
    assert [(each["kind"], each["photos"]) for each in lessons] == [(FAINT, 8), ("scratch", 2)]
    assert "2 photos as defective (scratch)" in run(main, ["info", *model]).stdout
    assert "resembles scratch)" in run(main, ["score", *model, str(tmp_path / "escapes")]).stdout
    scratch = drawn(1, "scratch")[0]
    watch.refresh(Alarms())
    assert scorer.score(scratch).resembles == "scratch"
    roll_back(scorer)
    assert scorer.score(scratch).resembles != "scratch"
    roll_back(scorer)
    assert "taught" not in scorer.score(scratch).parts


def test_a_gamma_is_not_stored_beside_lessons_that_it_was_not_set_with(
    knows_tarnish, site, tmp_path
):
    scorer = copy_of(knows_tarnish.folder, tmp_path)

    def while_another_rolls_back():
        yield from site
        roll_back(scorer)

    with pytest.raises(CalibrationError, match="changed the lessons meanwhile"):
        calibrate(scorer, while_another_rolls_back())


@pytest.mark.parametrize("kind", ["image", "vector"])
def test_the_other_kinds_say_that_they_cannot_be_taught(kind):
    folder = ROOT / "tests/formats/2" / kind
    with pytest.raises(CalibrationError, match=f"patch kind can be taught.*{kind} kind"):
        calibrate(Scorer(folder / "model"), folder / "inputs", teach_good=folder / "inputs")
