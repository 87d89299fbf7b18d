"""The parts of the score beside the cells, and which of them is blamed."""

import base64

import numpy as np
import pytest

from examples import parts
from runtime.inputs.decoding import encode_image
from runtime.inputs.image import ImagePreprocessing
from runtime.scoring.kinds import Patches
from runtime.scoring.parts.base import Finding
from runtime.scoring.parts.frame import WholeFrame, frame_summary
from runtime.scoring.parts.gaussians import Gaussians
from runtime.scoring.parts.places import PlaceGrid, Places
from runtime.scoring.score import FrameScore
from training.backbone.descriptors import plan_tiling


def design(rows, columns, ignored=None):
    png = None if ignored is None else base64.b64encode(encode_image(ignored)).decode()
    frame = ImagePreprocessing(width=16 * columns, height=16 * rows, ignore_png=png)
    return Patches(preprocessing=frame, tiling=plan_tiling(16 * rows, 16 * columns), latent_size=2)


def unit_gaussians(means):
    variants, places, k = means.shape
    whitener = np.tile(np.eye(k, dtype=np.float32), (variants, places, 1, 1))
    return Gaussians(np.arange(k), means, whitener, np.ones(variants), np.ones(variants))


def test_a_frames_summary_is_its_cells_mean_and_deviation():
    x = np.random.default_rng(0).normal(3, 2, (400, 7)).astype(np.float32)
    np.testing.assert_allclose(frame_summary(x)[0], [*x.mean(axis=0), *x.std(axis=0)], rtol=1e-4)


def test_a_place_is_the_mean_of_the_cells_around_it():
    x = np.random.default_rng(0).normal(size=(8, 6, 5)).astype(np.float32)
    weights = np.outer(*2 * [[0.5, 1, 1, 0.5]])[..., None] / 9
    found = PlaceGrid(design(8, 6)).summary(x.reshape(48, 5)).reshape(4, 3, 5)
    np.testing.assert_allclose(found[2, 1], (x[3:7, 1:5] * weights).sum(axis=(0, 1)), atol=1e-5)


@pytest.mark.parametrize("grid", [(2, 2), (5, 31), (64, 64), (2, 256)])
def test_the_places_of_any_grid_are_few_and_miss_no_cell(grid):
    places, cells = PlaceGrid(design(*grid)), grid[0] * grid[1]
    some = np.zeros((cells, 3), np.float32)
    some[[0, cells // 2, -1], range(3)] = 1
    assert len(found := places.summary(some)) <= 160
    assert found.any(axis=0).all()


def test_ignored_cells_count_at_no_place():
    ignored = np.zeros((128, 128), np.uint8)
    ignored[:, :80] = 255
    found = PlaceGrid(design(8, 8, ignored)).summary(np.ones((24, 1), np.float32))
    np.testing.assert_allclose(found, np.ones((8, 1)))


def test_a_misplaced_component_costs_and_shows_where_it_is():
    good = unit_gaussians(np.zeros((1, 25, 2), np.float32)).as_bytes()
    judge = Places(weight=2).open(design(10, 10), {"places.npz": good})
    x = np.zeros((10, 10, 2), np.float32)
    assert judge(x.reshape(100, 2)).log_density == 2  # one spread nearer than usual
    x[6:8, 2:4] = 50
    finding = judge(x.reshape(100, 2))
    assert finding.log_density < -10
    assert x.reshape(100, 2)[finding.by_cell().argmin()].all()


def test_a_frame_is_judged_by_the_variant_that_it_resembles():
    means = np.array([[[0, 1]], [[40, 1]]], np.float32)
    part = WholeFrame(weight=1, allowances=(0, 7))
    judge = part.open(design(4, 4), {"frame.npz": unit_gaussians(means).as_bytes()})
    x = np.random.default_rng(0).normal(size=(400, 1)).astype(np.float32)
    first, between, second = (judge(x + offset).log_density for offset in (0, 20, 40))
    assert (first, second) == pytest.approx((1, 1), abs=0.1)
    assert between == pytest.approx(-19, abs=0.2)
    assert (judge(x).allowance, judge(x + 40).allowance) == (0, 7)


@pytest.mark.parametrize(
    ("cells", "places", "frame", "blamed"),
    [
        (-150, -90, -200, "cells"),  # a stain shows in all three, and the cells say where
        (-125, -90, -3000, "frame"),  # an empty fixture
        (-105, -30, -60, "places"),
        (-115, -50, -300, "places"),  # a missing component changes the mix too, but has a place
        (-105, -3, -60, "frame"),
        (-118, -1, -3, "cells"),  # the last straw is not to blame
    ],
)
def test_the_most_local_part_that_explains_a_reject_is_blamed(cells, places, frame, blamed):
    findings = {"cells": Finding(cells), "places": Finding(places), "frame": Finding(frame)}
    assert FrameScore((0, 0, cells), findings).suspect(usual=-100, gamma=-120) == blamed


def test_the_parts_add_up_and_only_a_reject_has_a_reason(scorer, good, bad):
    passed, rejected = scorer.score(good), scorer.score(bad)
    assert list(rejected.parts) == ["cells", "places", "frame"]
    assert sum(rejected.parts.values()) == pytest.approx(rejected.log_density)
    assert (passed.reason, rejected.as_dict()["reason"]) == (None, "cells")
    assert rejected.at_gamma(-1e9).reason is None


def test_an_empty_fixture_is_rejected_by_what_belongs_there(scorer):
    result = scorer.score(parts.belt(np.random.default_rng(0)).astype(np.uint8))
    assert result.verdict == "reject"
    assert result.log_density - result.parts["cells"] < -scorer.manifest.heat_scale
    assert result.reason == "frame"
    assert result.regions[0].box == (0, 0, parts.WIDTH, parts.HEIGHT)
