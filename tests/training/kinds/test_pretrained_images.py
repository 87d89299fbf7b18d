"""The image kind with a backbone. A small one stands in for the preset's."""

import shutil
from functools import partial

import cv2
import numpy as np
import pytest

from calibration.calibrate import calibrate
from calibration.errors import CalibrationError
from calibration.evaluate import evaluate
from calibration.report import write_report
from examples import parts
from runtime import FrameError, Scorer
from tests.support import build, command, records
from training.backbone.whole_frame import FrameDescriptor
from training.errors import TrainingError
from training.kinds.whole import ImageKind
from training.settings import Settings

ACCURATE = {"kind": "image", "preset": "accurate"}
SMALL = ACCURATE | {"backbone": "tf_efficientnet_b0.ns_jft_in1k", "size": 160, "steps": 60}
ROI, IGNORED_FROM = (20, 10, 440, 340), 400


@pytest.fixture(scope="module")
def model(data, shared):
    def fill(folder):
        mask = np.zeros((360, 480), np.uint8)
        mask[:, IGNORED_FROM:] = 255
        parts.save(mask, path := folder / "mask.png")
        build(data / "train/good", folder, roi=ROI, ignore_mask=path, **SMALL)

    return shared("pretrained0", fill) / "model"


def with_ball(frame, centre, radius=45):
    ball = cv2.circle(frame.copy(), centre, radius, (0, 0, 220), -1)
    return cv2.circle(ball, centre, radius // 2, (0, 220, 0), -1)


def draw(seed):
    return parts.draw_part(np.random.default_rng(seed))[0]


def test_a_foreign_object_is_rejected_where_it_is(model):
    scorer = Scorer(model)
    assert sum(r.verdict == "pass" for r in scorer.score_batch(map(draw, range(200, 210)))) >= 7
    for seed, centre in enumerate([(100, 90), (320, 100), (110, 270), (300, 260)]):
        result = scorer.score(with_ball(draw(seed), centre))
        assert (result.verdict, result.reason) == ("reject", "image")
        assert np.hypot(*np.subtract(result.regions[0].peak, centre)) < 90  # a cell


def test_the_mask_and_the_gates_hold(model):
    scorer, frame = Scorer(model), draw(200)
    hidden = scorer.score(with_ball(frame, (440, 180), 25))
    assert hidden.log_density == pytest.approx(scorer.score(frame).log_density)
    with pytest.raises(FrameError, match="too dark"):
        scorer.score(np.zeros_like(frame))


def test_it_is_calibrated_reported_and_watched_but_not_taught(model, data, tmp_path):
    scorer = Scorer(shutil.copytree(model, tmp_path / "model"))
    calibrate(scorer, data / "site")
    for seed in range(2):
        parts.save(with_ball(draw(seed), (200, 100)), tmp_path / f"bad/{seed}.png")
    write_report(evaluate(scorer, data / "test/good", tmp_path / "bad"), tmp_path / "report.html")
    assert "data:image" in (tmp_path / "report.html").read_text("utf-8")
    options = "--model", scorer.folder, "--camera", tmp_path / "bad", "--count", 2
    lines = records(command("gpnd-runtime", "watch", *options, "--format", "jsonl"))
    assert [(line["verdict"], line["provisional"]) for line in lines] == [("reject", False)] * 2
    with pytest.raises(CalibrationError, match="patch kind can be taught"):
        calibrate(scorer, data / "site", teach_defective=tmp_path / "bad")


def test_grey_is_described_as_its_colour_copy_and_by_the_mean_of_its_cells():
    torch, settings = pytest.importorskip("torch"), Settings.resolve(**SMALL)
    grey = torch.rand(1, 160, 160, 1)
    descriptor = FrameDescriptor.pretrained(settings, grey.shape[1:])
    cells = descriptor(grey)
    torch.testing.assert_close(cells, descriptor(grey.expand(-1, -1, -1, 3)))
    whole = descriptor.backbone(descriptor._standardised(grey))[0]
    described, grain = cells.mean(dim=(0, 1, 2)).split(len(whole))
    torch.testing.assert_close(described, whole / whole.square().mean().sqrt())
    assert grain.square() > len(whole) / 2  # of noise


@pytest.mark.parametrize(("side", "working", "cells"), [(8, 16, 2), (32, 32, 4), (90, 90, 5)])
def test_small_photos_are_enlarged_at_most_four_times(side, working, cells):
    photos = np.random.default_rng(0).integers(0, 256, (6, side, side, 3), np.uint8)
    settings = Settings.resolve(**SMALL)
    shape = ImageKind.survey(photos, (), settings).preprocessing.shape
    assert shape == (working, working, 3)
    described = FrameDescriptor.pretrained(settings, shape).on_array(np.ones((1, *shape), "f"))
    assert described.shape[1:3] == (cells, cells)


def test_only_the_accurate_preset_takes_a_backbone_and_only_if_nothing_asks_for_pixels():
    resolve = partial(Settings.resolve, **ACCURATE)
    assert resolve().features.pretrained
    assert not Settings.resolve(kind="image").features.pretrained
    for choice in {"pretrained": False}, {"size": 32}, {"blur": 2}, {"objective": "aae"}:
        assert not resolve(**choice).features.pretrained
    with pytest.raises(TrainingError, match="blur does not apply to the image kind with a back"):
        resolve(pretrained=True, blur=2)
    with pytest.raises(TrainingError, match="backbone does not apply to the image kind on pixels"):
        Settings.resolve(kind="image", backbone="resnet18")
