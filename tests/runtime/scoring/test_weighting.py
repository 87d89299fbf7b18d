"""How residuals are weighted before they are measured."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from examples import parts
from runtime.scoring.weighting import Weighting
from training.settings import Settings


def test_an_images_residual_is_blurred_by_channel_and_relative_to_contrast():
    x, y = np.random.default_rng(0).random((2, 4, 1, 3 * 16 * 16), np.float32)
    got = Weighting(blur_px=1, contrast=0.5).residual(x, y, (16, 16, 3))
    blurred = gaussian_filter((x - y).reshape(4, 3, 16, 16), 1, mode="mirror", axes=(2, 3))
    expected = blurred.reshape(x.shape) / np.sqrt(y.std(axis=2, keepdims=True))
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_a_frames_general_level_counts_less_than_a_local_defect():
    x = np.ones((3, 9, 4), np.float32)
    x[1] *= 2
    x[2, 0] *= 2
    worst = Weighting(relative=0.25).residual(x, 0 * x, ()).max(axis=(1, 2))
    assert worst / worst[0] == pytest.approx([1, 2**0.75, 2])


def test_static_does_not_pass_for_being_blurred_away(image_scorer):
    static = np.random.default_rng(0).integers(0, 256, (parts.HEIGHT, parts.WIDTH, 3), np.uint8)
    assert next(image_scorer.score_each([static])).verdict != "pass"


@pytest.mark.parametrize(
    ("choices", "dense"),
    [
        ({}, True),
        ({"size": 128}, False),
        ({"objective": "aae"}, False),
        ({"objective": "aae", "dense": True}, True),
    ],
)
def test_the_papers_objectives_and_large_images_take_convolutions(choices, dense):
    assert Settings.resolve(kind="image", **choices).networks.dense == dense
