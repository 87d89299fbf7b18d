"""Defects anywhere in real frames: corners, every offset, masks, and between tiles."""

from functools import partial

import cv2
import numpy as np
import pytest

from examples.parts import save
from runtime import Scorer
from runtime.scoring.tiling import Tiling
from tests.support import build
from training.backbone.descriptors import plan_tiling

QUICK = {"views": 40, "steps": 300}


def sheet(seed, width=640, height=200):
    grain = cv2.GaussianBlur(
        np.random.default_rng(seed).normal(0, 30, (height, width)), (0, 0), 1.5
    )
    return (140 + grain).astype(np.uint8)


def with_blob(frame, x, y):
    return cv2.circle(frame.copy(), (x, y), 8, 30, -1)


def assert_found(result, x, y):
    assert result.verdict == "reject"
    left, top, width, height = result.regions[0].box
    assert left <= x < left + width
    assert top <= y < top + height
    assert np.hypot(*np.subtract(result.regions[0].peak, (x, y))) < 30


@pytest.fixture(scope="module")
def wide(shared):
    sheets = [sheet(seed) for seed in range(40)]
    return Scorer(shared("wide", partial(build, sheets, **QUICK)) / "model")


def test_sound_sheets_pass(wide):
    assert sum(wide.score(sheet(seed)).verdict == "pass" for seed in range(100, 110)) >= 6


@pytest.mark.parametrize(("x", "y"), [(6, 6), (633, 6), (6, 193), (633, 193)])
def test_a_blob_in_each_corner(wide, x, y):
    assert_found(wide.score(with_blob(sheet(100), x, y)), x, y)


def test_a_thin_scratch_at_every_offset(wide):
    for x in range(300, 321):
        assert_found(wide.score(cv2.line(sheet(100), (x, 80), (x, 120), 50, 1)), x, 100)


def test_the_ignore_mask_and_the_region_of_interest(tmp_path):
    mask = np.zeros((200, 640), np.uint8)
    mask[60:140, 200:300] = 255
    save(mask, tmp_path / "mask.png")
    choices = {"roi": (100, 0, 400, 200), "ignore_mask": tmp_path / "mask.png", "size": 256}
    model = build([sheet(seed) for seed in range(40)], tmp_path, **choices, **QUICK)
    (tmp_path / "mask.png").unlink()
    scorer = Scorer(model)
    clean = max(
        (sheet(seed) for seed in range(100, 105)), key=lambda f: scorer.score(f).log_density
    )
    for x, y in ((250, 100), (212, 72), (50, 100), (560, 100)):
        result = scorer.score(with_blob(clean, x, y))
        assert (result.verdict, result.log_density) == ("pass", scorer.score(clean).log_density)
    result = scorer.score(with_blob(clean, 400, 100))
    assert_found(result, 400, 100)
    assert result.heatmap[100, 250] == result.heatmap[100, 50] == result.heatmap.min()
    inspected = (mask == 0) & (abs(np.arange(640) - 299.5) < 200)
    inspected = (
        cv2.dilate(inspected.view(np.uint8), np.ones((5, 5))) > 0
    )  # the mask is stored small
    all_hot = result.at_gamma(result.gamma + 100 * result.grid.scale)
    drawn = (all_hot.overlay(clean) != clean[..., None]).any(axis=2)
    assert drawn[80:120, 360:440].any()  # around the worst place
    drawn[:8, :8] = False  # the tag by which an overlay is known
    assert not drawn[~inspected].any()
    assert all_hot.heatmap[~inspected].max() < 0.95


def test_a_line_scan_strip_has_no_seams(tmp_path):
    strips = [sheet(seed, 4096, 128) for seed in range(12)]
    scorer = Scorer(build(strips[:10], tmp_path, size=724, views=8, steps=300))
    assert scorer.design.tiling.columns < 4096 // 16
    columns = scorer.score(strips[10]).grid.cells.mean(axis=0)
    blobs = [(x, scorer.score(with_blob(strips[11], x, 64))) for x in range(512, 608, 16)]
    for x, result in blobs:
        assert_found(result, x, 64)
    assert columns.max() < 1


@pytest.mark.parametrize("shape", [(320, 320), (256, 4096), (1600, 1200), (656, 656)])
def test_tiles_cover_each_cell_once(shape):
    tiling: Tiling = plan_tiling(*shape)
    image = np.random.default_rng(0).integers(0, 65536, (*shape, 3)).astype(np.uint16)
    cells = tiling.describe(image, lambda tile: tile[:, ::16, ::16], 1)
    np.testing.assert_allclose(cells, image[::16, ::16].reshape(-1, 3) / 65535, rtol=1e-6)
    assert tiling.rows * tiling.columns <= 1600
