"""How much the parts move and turn, found from their photos."""

import logging

import cv2
import numpy as np
import pytest

from tests.training.data.photos import HEIGHT, WIDTH, grain, key, photo, survey
from training.data.motion import find_motion, report
from training.data.sketches import sketch


def motion_of(photos):
    return find_motion([sketch(257 * p[..., None].astype(np.uint16)) for p in photos], 1.25)


def ring(random):
    return photo(random, cv2.circle(np.full((HEIGHT, WIDTH), 60.0), (100, 80), 45, 190, 12))


def texture(random):
    return photo(random, 128 + grain(random, 150))


def loose(random):
    scene = np.full((HEIGHT, WIDTH), 60.0)
    for place in random.integers(20, (WIDTH - 20, HEIGHT - 20), (6, 2)):
        cv2.circle(scene, place.tolist(), 9, 190, -1)
    return photo(random, scene)


@pytest.mark.parametrize(("shift", "rotation"), [(0.1, 0), (0, 20), (0.08, 12), (0, 180)])
def test_the_half_range_of_the_poses_is_found(shift, rotation):
    random, even = np.random.default_rng(0), np.linspace(-1, 1, 20)
    poses = zip(*(random.permutation(even) for _ in range(3)), strict=True)
    motion = motion_of([key(random, a * rotation, (x * shift, y * shift)) for a, x, y in poses])
    assert motion.shift == pytest.approx(shift, abs=0.02)
    assert motion.rotation == pytest.approx(rotation, abs=3)


@pytest.mark.parametrize("draw", [key, ring, texture, loose, lambda _: np.zeros((9, 9), np.uint8)])
def test_a_pose_that_fits_no_better_does_not_count(draw):
    random = np.random.default_rng(0)
    motion = motion_of([draw(random) for _ in range(20)])
    assert motion.shift < 0.02
    assert motion.rotation < 2


def test_strays_and_a_second_product_do_not_raise_it(caplog):
    random = np.random.default_rng(0)
    others = [key(random, 180), key(random, 90, (0.2, 0)), ring(random), ring(random)]
    with caplog.at_level(logging.INFO, "gpnd"):
        report(motion := motion_of(others + [key(random) for _ in range(18)]))
    assert motion.shift < 0.02
    assert motion.rotation < 2
    assert not caplog.text


def test_the_survey_says_what_it_found(caplog):
    random = np.random.default_rng(0)
    with caplog.at_level(logging.INFO, "gpnd"):
        dataset = survey([key(random, angle) for angle in range(0, 360, 30)])
        report(dataset.motion)
    assert dataset.motion.rotation == 180
    assert "lie any way round" in caplog.text
