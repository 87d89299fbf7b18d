"""Copies of one photo are one family, and different parts are not."""

import cv2
import numpy as np
import pytest

from examples.parts import draw_part
from tests.training.data.photos import key, keys, moved, survey
from training.data import families


def turned(image, random):
    turn = moved(image, random.uniform(-2, 2))
    return cv2.convertScaleAbs(turn, alpha=random.uniform(0.95, 1.05))


def flipped_and_compressed(image, random):
    image = moved(turned(image, random), 0, random.uniform(-0.02, 0.02, 2))
    image = np.rot90(image, random.integers(4))[:, :: random.choice([1, -1])]
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 0)


@pytest.mark.parametrize("augmented", [turned, flipped_and_compressed])
def test_copies_stay_on_one_side_and_one_of_each_is_held_out(augmented):
    random, parts = np.random.default_rng(0), [image[:, 20:180] for image in keys(10)]
    dataset = survey([augmented(part, random) for _ in range(5) for part in parts])
    assert dataset.families == 5 * list(range(10))
    held_out = {index % 10 for index in dataset.split.held_out}
    assert len(held_out) == len(dataset.split.held_out) == 2
    assert {index % 10 for index in dataset.split.train} == set(range(10)) - held_out
    assert len(dataset.split.train) > 30
    assert dataset.split.independent


def test_one_copy_among_different_parts_is_found():
    parts = keys(20)
    assert survey([*parts, moved(parts[7], 2)]).families == [*range(20), 7]


def test_parts_in_a_precise_fixture_are_not_merged():
    random = np.random.default_rng(0)
    assert survey([draw_part(random)[0] for _ in range(15)]).families == list(range(15))


def test_the_comparisons_do_not_grow_with_the_number_of_different_parts(monkeypatch):
    compared = []
    monkeypatch.setattr(families, "difference", lambda *pair: compared.append(pair) or 1.0)
    sketches = list(np.random.default_rng(0).integers(0, 256, (600, 128, 128), np.uint8))
    assert families.find_families(sketches, range(600)) == list(range(600))
    assert len(compared) < 200


def test_copies_of_too_few_photos_train_but_support_no_rate():
    random = np.random.default_rng(0)
    parts = [key(random) for _ in range(4)]
    split = survey([turned(part, random) for part in parts for _ in range(3)]).split
    assert sorted(split.train + split.held_out) == list(range(12))
    assert not split.independent
