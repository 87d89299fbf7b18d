"""Defective photos among the good ones must not be learnt, and a rare variant must."""

import logging

import numpy as np
import torch

from runtime.frames import Prepared
from training.data.dataset import Dataset
from training.data.split import Split
from training.kinds.screening import worth_learning
from training.settings import Settings

SETTINGS = Settings.resolve(width=32, latent_size=3, steps=200, batch=64)


def learnt(count, strays=(), variant=(), known_good=(), families=None, empty=()):
    """Two views of each frame, whose 50 cells lie on a plane. A stray has four cells off it, and
    a variant's all lie elsewhere."""
    torch.manual_seed(0)
    cells = torch.randn(count, 2, 50, 3) @ torch.linalg.qr(torch.randn(24, 3)).Q.T * 2
    cells[list(strays), :, :4] += 3 * torch.randn(len(strays), 1, 4, 24)
    cells[list(variant)] += torch.randn(24)
    cells[list(empty)] = 0.3 * cells[list(empty)] + cells[0, 0, 0] * 2
    dataset = Dataset(
        None,
        Split(train=(frames := list(range(count))), held_out=[]),
        [],
        lambda indices: (Prepared(f"{i}.png", None) for i in indices),
        families=families or frames,
        known_good=frozenset(known_good),
    )
    return worth_learning(cells, lambda x: x, frames, dataset, SETTINGS)


def test_strays_are_left_out_and_named(caplog):
    with caplog.at_level(logging.INFO, "gpnd"):
        (main,) = learnt(40, strays=[7, 30])
    assert set(range(40)) - set(main) == {7, 30}
    assert "7.png" in caplog.text
    assert "30.png" in caplog.text


def test_no_more_than_a_tenth_is_left_out():
    assert len(learnt(40, strays=range(6))[0]) == 36
    assert len(learnt(9, strays=[0])[0]) == 9


def test_a_photo_that_is_known_to_be_good_stays():
    (main,) = learnt(40, strays=[7, 30], known_good=[7])
    assert set(range(40)) - set(main) == {30}


def test_photos_that_resemble_each_other_are_a_variant_and_strays_still_go():
    main, rare = learnt(40, strays=[7], variant=[3, 20, 21])
    assert rare == [3, 20, 21]
    assert set(range(40)) - set(main) == {3, 7, 20, 21}


def test_copies_of_one_odd_photo_are_no_variant():
    families = np.where(np.isin(range(40), [20, 21]), 3, range(40)).tolist()
    assert len(learnt(40, variant=[3, 20, 21], families=families)) == 1


def test_empty_fixtures_are_no_variant_unless_the_user_says_so():
    (main,) = learnt(40, empty=[3, 20, 21])
    assert set(range(40)) - set(main) == {3, 20, 21}
    assert learnt(40, empty=[3, 20, 21], known_good=[3, 20, 21])[1] == [3, 20, 21]
