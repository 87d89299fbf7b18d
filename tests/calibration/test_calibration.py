"""gpnd-calibrate and gpnd-evaluate on images."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from calibration.calibrate import calibrate, roll_back
from calibration.errors import CalibrationError
from calibration.evaluate import evaluate
from calibration.methods import BestF1, FalseReject, Manual
from examples.parts import save
from export.export import export
from runtime import Scorer
from runtime.frames import Prepared
from runtime.inputs.decoding import read_image
from runtime.model.calibration import Calibration
from tests.support import command, snapshot
from training.checkpoint import Checkpoint


@pytest.fixture
def site(data, tmp_path):
    return shutil.copytree(data / "site", tmp_path / "site")


def test_calibrate_check_and_roll_back(model_copy, data):
    first, before = Scorer(model_copy).gamma, snapshot(model_copy)
    options = ["--model", model_copy, "--good", data / "site", "--format", "json"]
    refused = command("gpnd-calibrate", *options, "--false-reject", 0.01)
    assert (refused.returncode, "needs 99" in refused.stderr) == (2, True)
    dry = json.loads(command("gpnd-calibrate", *options, "--dry-run").stdout)
    assert snapshot(model_copy) == before
    done = command("gpnd-calibrate", *options, "--defective", data / "test/stain")
    assert "30 good images support a false-reject rate of" in done.stderr
    assert json.loads(done.stdout)["misses"]["errors"] == 0
    scorer = Scorer(model_copy)
    assert scorer.gamma == dry["gamma"] != first  # the defective images did not steer it
    assert not scorer.threshold.provisional
    assert scorer.score(data / "test/stain/000.png").p_value == 1 / 31
    assert command("gpnd-calibrate", "--model", model_copy, "--rollback").returncode == 0
    stored = Calibration.read(model_copy, scorer.model_id)
    assert (stored.current.gamma, stored.withdrawn[0].gamma) == (first, dry["gamma"])
    with pytest.raises(CalibrationError, match="no earlier"):
        roll_back(scorer)


def test_the_guards(model_copy, site, data):
    shutil.copy(data / "train/good/000.png", site / "trained.png")
    shutil.copy(site / "001.png", site / "twice.png")
    save(cv2.add(read_image(site / "002.png"), 1), site / "next_frame.png")
    shutil.copy(data / "test/stain/000.png", site / "stained.png")
    assessment = calibrate(
        Scorer(model_copy), site, data / "test/stain", method=BestF1(), force=True
    )
    assert (assessment.threshold.good_count, assessment.cross_validated) == (
        31,
        ("false_rejects", "misses"),
    )
    findings = [str(finding) for finding in assessment.findings]
    for cause, name in [
        ("used in training", "trained.png"),
        ("near copies", "twice.png"),
        ("near copies", "next_frame.png"),
        ("both good and defective", "stained.png"),
        ("far below", "stained.png"),
    ]:
        assert any(cause in finding and name in finding for finding in findings)
    assert not any("retraining" in finding for finding in findings)


def test_the_training_folder_cannot_calibrate(model_copy, data):
    with pytest.raises(CalibrationError, match="left out 60 used in training"):
        calibrate(Scorer(model_copy), data / "train/good")


def test_a_site_unlike_the_training_set_is_told_to_retrain(model_copy, site):
    frames = [
        np.rot90(read_image(path), 2)[..., [0, 2, 1]] // 2 * [1, 2, 1] for path in site.iterdir()
    ]
    frames = [frame.astype(np.uint8) for frame in frames]
    findings = calibrate(Scorer(model_copy), frames, method=FalseReject(rate=0.1)).findings
    assert any("retraining" in finding.message for finding in findings)


def test_an_unreadable_image_stops_calibration(model_copy, site):
    (site / "torn.png").write_bytes(b"\x89PNG")
    before = snapshot(model_copy)
    with pytest.raises(CalibrationError, match=r"torn\.png"):
        calibrate(Scorer(model_copy), site)
    with pytest.raises(CalibrationError, match="finite"):
        Manual(gamma=float("nan"))
    assert snapshot(model_copy) == before


def test_evaluate_reads_an_mvtec_folder_and_changes_nothing(model_copy, data):
    before = snapshot(model_copy)
    found = json.loads(
        command("gpnd-evaluate", "--model", model_copy, data, "--format", "json").stdout
    )
    assert snapshot(model_copy) == before
    assert (found["false_rejects"]["count"], found["misses"]["count"]) == (12, 12)
    assert set(found["misses_by_kind"]) == {"chip", "missing_hole", "scratch", "stain"}
    assert min(found["auroc"], found["pixel_auroc"], found["aupro"]) > 0.85
    same = evaluate(Scorer(model_copy), data / "test/good", data / "test", data / "ground_truth")
    assert same.measures["aupro"] == pytest.approx(found["aupro"], abs=1e-3)


def test_evaluation_counts_no_copy_and_nothing_that_set_gamma(model_copy, data, tmp_path):
    scorer, site = Scorer(model_copy), sorted(data.glob("site/*"))[:4]
    calibrate(scorer, site, method=FalseReject(rate=0.2), force=True)
    folder = shutil.copytree(data / "test/good", tmp_path / "good")
    shutil.copy(site[0], folder / "same.png")
    cv2.imwrite(folder / "resaved.jpg", read_image(site[1]), [cv2.IMWRITE_JPEG_QUALITY, 90])
    shutil.copy(folder / "000.png", folder / "twice.png")
    shutil.copy(data / "train/good/000.png", folder / "trained.png")
    found = evaluate(scorer, folder, None)
    assert found.false_rejects.count == 12
    named = {Path(source).stem for finding in found.findings for source in finding.sources}
    assert named >= {"same", "resaved", "twice", "trained"}


def test_evaluation_knows_copies_of_exports_held_out_images(image_model, tmp_path):
    scorer = Scorer(export(image_model.parent / "run.pt", tmp_path / "model").folder)
    held_out = Checkpoint.load(image_model.parent / "run.pt").held_out.values.numpy()
    with pytest.raises(CalibrationError, match="left out 1 that set gamma"):
        evaluate(scorer, [Prepared("copy", held_out[0] ^ 1, (480, 360), 0.5, 0.1)], None)


def test_a_mask_of_another_shape_stops_evaluation(scorer, data, tmp_path):
    save(read_image(data / "ground_truth/chip/000_mask.png").T, tmp_path / "000.png")
    with pytest.raises(CalibrationError, match=r"000\.png: the mask is 360x480"):
        evaluate(scorer, [], data / "test/chip/000.png", tmp_path)


def test_no_rate_is_promised_for_frames_that_the_gates_refuse(model_copy, site):
    dim = [read_image(path) // 4 for path in site.iterdir()]
    with pytest.raises(CalibrationError, match=r"too dark.*retrain"):
        calibrate(Scorer(model_copy), dim, count_near_copies=True)


def test_defective_images_count_once_and_never_include_the_good_folder(model_copy, data):
    twice = 2 * sorted(data.glob("test/*/*"))
    method = FalseReject(rate=0.1)
    assert (
        calibrate(Scorer(model_copy), data / "test/good", twice, method=method).misses.count == 12
    )
