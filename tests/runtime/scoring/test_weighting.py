"""How residuals are weighted before they are measured."""

import base64

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, uniform_filter

from examples import parts
from runtime.inputs.decoding import encode_image
from runtime.inputs.image import ImagePreprocessing
from runtime.inputs.quality import Exposure
from runtime.scoring.geometry import Scoring
from runtime.scoring.kinds import Patches
from runtime.scoring.tiling import Tiling
from runtime.scoring.weighting import Weighting
from training.settings import Settings


def test_an_images_residual_is_blurred_by_channel_and_relative_to_contrast():
    x, y = np.random.default_rng(0).random((2, 4, 1, 3 * 16 * 16), np.float32)
    got = Weighting(blur_px=1, contrast=0.5).of_images(x, y, (16, 16, 3))
    blurred = gaussian_filter((x - y).reshape(4, 3, 16, 16), 1, mode="mirror", axes=(2, 3))
    expected = blurred.reshape(x.shape) / np.sqrt(y.std(axis=2, keepdims=True))
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_a_frames_general_level_counts_less_than_a_local_defect():
    x = np.ones((3, 9, 4), np.float32)
    x[1] *= 2
    x[2, 0] *= 2
    worst = Weighting(relative=0.25).of_cells(x, 0 * x, np.copy).max(axis=(1, 2))
    assert worst / worst[0] == pytest.approx([1, 2**0.75, 2])


def patches(**fields):
    preprocessing = ImagePreprocessing(width=80, height=64, **fields.pop("image", {}))
    tiling = Tiling(cell_px=16, rows=4, columns=5, margin=0)
    return Patches(preprocessing=preprocessing, tiling=tiling, latent_size=2, **fields)


@pytest.mark.parametrize("masked", [False, True])
def test_a_residual_is_weighed_with_its_inspected_neighbours(masked):
    mask = np.zeros((64, 80), np.uint8)
    mask[16:32, 16:48] = 255 * masked
    design = patches(
        image={"ignore_png": base64.b64encode(encode_image(mask)).decode()},
        scoring=Scoring(weighting=Weighting(neighbours=0.5)),
    )
    cells = np.random.default_rng(0).standard_normal((2, 4, 5, 6), np.float32)
    cells *= mask[::16, ::16, None] == 0
    sums = 9 * uniform_filter(cells, 3, mode="constant", axes=(1, 2))
    x, sums = (each.reshape(2, 20, 6)[:, design.inspected] for each in (cells, sums))
    expected = np.sqrt(np.linalg.norm(x, axis=2) * np.linalg.norm(sums, axis=2))
    assert x.shape[1] == 20 - 2 * masked
    np.testing.assert_allclose(np.linalg.norm(design.residual(x, 0 * x), axis=2), expected, 1e-4)


def test_a_look_that_is_always_harder_counts_less_but_no_look_excuses_everything():
    look_gain = pytest.importorskip("export.weighting").look_gain
    random = np.random.default_rng(0)
    looks = random.standard_normal((1, 4000, 50), np.float32)
    x = looks + np.exp(0.4 * looks[..., :1]) * random.standard_normal(looks.shape, np.float32)
    gain = look_gain(iter([(x, looks)]), 0.5)
    assert gain(np.eye(50)[:2]) / gain(np.zeros(50)) == pytest.approx([np.exp(-0.2), 1], rel=0.02)
    assert gain(1e4 * np.eye(50)[0]) > 0.9 * gain(looks).min()


def test_a_change_of_light_is_undone_only_within_the_slack():
    design = patches(exposure=Exposure(usual=20000 / 65535, slack=0.2))
    frames = np.array([20000, 17000, 23000, 8000, 48000], np.uint16)[:, None, None, None]
    x = design.samples(frames * np.ones((64, 80, 3), np.uint16), lambda tile: tile[:, ::16, ::16])
    assert 65535 * x[:, 0, 0] == pytest.approx([20000, 20000, 20000, 10000, 40000], rel=1e-5)


@pytest.mark.parametrize("light", [0.87, 1.13])
def test_a_dimmer_or_brighter_lamp_hardly_moves_the_score(scorer, good, bad, light):
    usual, defect, relit = scorer.score_batch([good, bad, cv2.convertScaleAbs(good, alpha=light)])
    assert abs(relit.log_density - usual.log_density) < 0.05 * (
        usual.log_density - defect.log_density
    )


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
