"""Defective photos among the good ones must not be learnt."""

import logging

import numpy as np
import torch

from runtime.frames import Prepared
from training.data.dataset import Dataset
from training.data.split import Split
from training.screening import screen
from training.settings import Settings

SETTINGS = Settings.resolve(width=32, latent_size=3, steps=200, batch=64)


def screened(frames, strays):
    """Two views of each frame, whose 50 cells lie on a plane. A stray has four cells off it."""
    torch.manual_seed(0)
    pool = torch.randn(2 * frames, 50, 3) @ torch.linalg.qr(torch.randn(24, 3)).Q.T * 2
    for stray in strays:
        pool[stray::frames, :4] += 1.5 * torch.randn(4, 24)
    split = Split(train=list(range(100, 100 + frames)), held_out=[])
    dataset = Dataset(
        None, split, [], lambda indices: (Prepared(f"{i}.png", None) for i in indices)
    )
    screen(after := pool.clone(), dataset, SETTINGS)
    return pool, after


def test_all_views_of_a_stray_are_replaced_and_it_is_named(caplog):
    with caplog.at_level(logging.INFO, "gpnd"):
        before, after = screened(40, [7, 30])
    changed = set(np.flatnonzero((before != after).flatten(1).any(dim=1)))
    assert {7, 30, 47, 70} <= changed
    kept = before[[view for view in range(80) if view not in changed]]
    assert all((view == kept).flatten(1).all(dim=1).any() for view in after)
    assert "107.png" in caplog.text
    assert "130.png" in caplog.text


def test_no_more_than_a_tenth_is_left_out():
    before, after = screened(40, range(6))
    assert (before != after).flatten(1).any(dim=1).sum() == 2 * 4
    assert torch.equal(*screened(9, [0]))
