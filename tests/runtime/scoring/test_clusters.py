"""The mixtures for rows, against SciPy, and from the user's side."""

import numpy as np
import pytest
from scipy import special, stats

from calibration.statistics.metrics import Sweep
from runtime import Scorer
from runtime.scoring.clusters import FREEDOM
from tests.support import build

fit_clusters = pytest.importorskip("training.kinds.clusters").fit_clusters


def clustered(count, m, seed):
    """Twelve operating points. The first column follows the second, in each of them."""
    random, points = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(12, m))
    offsets = random.normal(0, 0.1, (count, m))
    offsets[:, 0] = offsets[:, 1] + offsets[:, 0] / 5
    return (points[random.integers(12, size=count)] + offsets).astype(np.float32)


def shapes_of(clusters, e):
    """Each cluster's centre and shape matrix, in the columns' own units."""
    back = np.linalg.inv(clusters.metric[e])
    for centre, axes, variance in zip(
        clusters.centres[e], clusters.axes[e], clusters.variances[e], strict=True
    ):
        shape = variance * np.linalg.inv(np.eye(len(back)) - axes.T @ axes)
        yield centre @ back, back.T @ shape @ back


@pytest.mark.parametrize("m", [2, 7, 40])
def test_it_is_a_mixture_of_students_t(m):
    clusters, x, expected = fit_clusters(clustered(90, m, 1), 0), clustered(150, m, 2), []
    for e, log_peaks in enumerate(clusters.log_peaks):
        members = [stats.multivariate_t(*each, df=FREEDOM) for each in shapes_of(clusters, e)]
        log_shares = log_peaks - [member.logpdf(member.loc) for member in members]
        assert np.exp(log_shares).sum() == pytest.approx(1)
        terms = log_shares[:, None] + [member.logpdf(x) for member in members]
        expected.append(special.logsumexp(terms, axis=0))
    np.testing.assert_allclose(clusters(x)[0], np.mean(expected, axis=0), atol=1e-3)


@pytest.mark.parametrize("rows", [np.eye(3), np.ones((4, 2)), np.eye(2).repeat(50, axis=0)])
def test_few_or_equal_rows_still_give_a_density(rows):
    near, far = fit_clusters(rows, 0)(np.array([rows[0], rows[0] + 5]))[0]
    assert np.isfinite(far) and near > far


def test_a_stray_gets_no_cluster():
    rows = np.vstack([clustered(300, 5, 1), np.full(5, 4)])
    assert all(fit_clusters(rows, seed)(rows)[0].argmin() == 300 for seed in range(10))


def test_a_fault_that_is_small_beside_the_gaps_is_found_and_named(tmp_path):
    scorer = Scorer(build(clustered(800, 8, 1), tmp_path, kind="vector", steps=100))
    good, bad = clustered(100, 8, 2), clustered(100, 8, 3)
    bad[:, 5] += 0.7  # columns are named from 1
    results = scorer.score_batch(good), scorer.score_batch(bad)
    assert Sweep.of(*(np.array([r.log_density for r in each]) for each in results)).auroc > 0.98
    assert sum(next(iter(result.columns)) == "6" for result in results[1]) >= 90
