"""Which frames train, and which are held out."""

import numpy as np
import pytest

from runtime import Scorer
from tests.support import build
from tests.training.data.photos import keys, moved, survey
from training.checkpoint import Checkpoint
from training.data.split import split_images, split_rows
from training.errors import TrainingError


def split_of(count, seed=0, most=100):
    each = range(count)
    return split_images([str(index) for index in each], each, each, frozenset(), 0.2, most, seed)


def test_held_out_frames_come_in_runs_and_the_others_in_random_order():
    split = split_of(100)
    assert sorted(split.train + split.held_out) == list(range(100))
    assert len(split.held_out) == 20
    assert (np.diff(split.held_out) > 1).sum() <= 4
    assert split.train != sorted(split.train)
    assert split == split_of(100) != split_of(100, seed=1)
    assert len(split_of(100, most=7).held_out) == 7


def test_copies_and_near_copies_count_once():
    parts = keys(10)
    split = survey(parts + parts + [part + 1 for part in parts]).split
    assert sorted(split.train + split.held_out) == list(range(10))
    assert split.independent


def test_a_still_scene_trains_but_promises_no_rate(tmp_path):
    random, (scene,) = np.random.default_rng(0), keys(1)
    video = [scene + random.integers(0, 4, scene.shape, np.uint8) for _ in range(10)]
    model = build(video, tmp_path, kind="image", size=16, width=4, batch=4, steps=2)
    assert Scorer(model).threshold.false_reject is None


def test_held_out_frames_are_used_for_nothing_else(patch_model):
    run = Checkpoint.load(patch_model.parent / "run.pt")
    assert len(run.held_out.sources) == 12
    assert not set(run.held_out.sources) & set(run.fit.sources)


def test_too_few_different_frames_are_refused():
    with pytest.raises(TrainingError, match="identical copies of 2"):
        survey(5 * keys(2))
    with pytest.raises(TrainingError, match="only 4 usable"):
        split_rows(4, 0.2, 100, 0)


def test_known_good_photos_train_and_count_once():
    parts = keys(10)
    dataset = survey(parts[:9], [*parts[:6], moved(parts[6], 2), parts[9], parts[9]])
    assert dataset.known_good == set(range(9, 17))
    assert dataset.split.held_out == [7, 8]
    assert dataset.known_good <= set(dataset.split.train) <= dataset.known_good | {6}


def test_gamma_needs_photos_that_are_not_known_good():
    with pytest.raises(TrainingError, match="not given as known good"):
        survey(keys(6), keys(5))
