"""The Gaussians of places and frames, and their scale."""

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from runtime.scoring.parts.gaussians import distances, of_worst_places
from training.kinds.gaussians import gaussian, scale


def as_it_is(covariances):
    return covariances


def test_the_distances_equal_scipys():
    random = np.random.default_rng(0)
    views = (random.normal(size=(200, 3, 1, 5)) @ random.normal(size=(3, 5, 5)))[:, :, 0] + 2
    found = distances(new := random.normal(size=(3, 5)), *gaussian(views, as_it_is))
    for place, own in enumerate(views.swapaxes(0, 1)):
        inverse = np.linalg.inv(np.cov(own.T, bias=True))
        expected = mahalanobis(new[place], own.mean(axis=0), inverse)
        assert found[place] == pytest.approx(expected, rel=1e-2)


def test_the_scale_is_that_of_new_parts_though_each_photo_has_many_views():
    def views(parts):
        return np.repeat(parts, 5, axis=0) + random.normal(0, 0.3, (5 * len(parts), 1, 40))

    random = np.random.default_rng(0)
    learnt, new = (views(random.normal(size=(120, 1, 40))) for _ in range(2))
    usual, spread = scale(learnt, np.repeat(np.arange(120), 5), as_it_is)
    own, others = (
        of_worst_places(distances(v, *gaussian(learnt, as_it_is))) for v in (learnt, new)
    )
    assert abs(np.median(others) - usual) < spread < usual - np.median(own)
