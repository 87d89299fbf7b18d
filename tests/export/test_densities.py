"""The fitted densities."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from export.densities import fit_density, fit_generalised_gaussian
from runtime.scoring.geometry import (
    Coordinates,
    Weights,
)


def test_the_generalised_gaussian_fit_equals_scipys():
    values = stats.gennorm.rvs(1.4, 0.5, 2, size=5000, random_state=0)
    np.testing.assert_allclose(
        fit_generalised_gaussian(values), stats.gennorm.fit(values), atol=0.03
    )


@given(st.integers(1, 2000), st.floats(0.001, 2), st.integers(0, 99))
def test_a_larger_residual_never_scores_better_and_all_scores_are_finite(k, deviation, seed):
    random = np.random.default_rng(seed)
    rho = np.exp(random.normal(0, deviation, 200))
    density = fit_density(Coordinates(random.normal(size=(200, 2)), np.ones((200, 2)), rho), k)
    ever_larger = np.concatenate([[0], np.geomspace(1e-9, 1e12, 3000)])
    at = Coordinates(np.zeros((3001, 2)), np.zeros((3001, 2)), ever_larger)
    scores = density.terms(at, Weights()).sum(axis=1)
    assert np.isfinite(scores).all()
    assert (np.diff(scores) <= 1e-9).all()
