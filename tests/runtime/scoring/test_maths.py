"""The score, against slow and independent references."""

import numpy as np
import pytest
from scipy import stats

from runtime.scoring.densities import LatentDensity, ResidualDensity
from runtime.scoring.geometry import (
    log_perpendicular,
    log_volume,
    tangent_geometry,
)


@pytest.mark.parametrize("rank", [6, 4, 0])
def test_the_fast_svd_equals_numpys(rank, monkeypatch):
    monkeypatch.setattr("runtime.scoring.geometry.ONE_THREAD", 6 * 6 * 16)  # JᵀJ in parts
    random = np.random.default_rng(rank)
    jacobian = random.normal(size=(9, 40, rank)) @ random.normal(size=(9, rank, 6))
    residual = random.normal(size=(9, 40))
    u, s, _ = np.linalg.svd(jacobian, full_matrices=False)
    u = u[..., :rank]
    expected = np.linalg.norm(residual - (u @ u.mT @ residual[..., None])[..., 0], axis=1)
    singular_values, rho = tangent_geometry(jacobian.mT, residual)
    np.testing.assert_allclose(singular_values, s, rtol=1e-9, atol=2e-6)
    np.testing.assert_allclose(rho, expected, rtol=1e-6)  # as fine as a float32 J resolves


def test_a_broken_jacobian_spoils_only_its_own_sample():
    jacobian_t = np.ones((2, 3, 8))
    jacobian_t[0, 0, 0] = np.nan
    assert np.isnan(tangent_geometry(jacobian_t, np.ones((2, 8)))[1]).tolist() == [True, False]


@pytest.mark.parametrize(("m", "n"), [(12, 3), (4, 3), (200, 16)])
def test_a_linear_decoder_gives_the_gaussian_log_density(m, n):
    random, sigma = np.random.default_rng(m), 0.3
    q = np.linalg.qr(random.normal(size=(m, n)))[0]
    a = q * random.uniform(0.5, 3, n)
    gaussian = stats.multivariate_normal(cov=a @ a.T + sigma**2 * (np.eye(m) - q @ q.T))
    x = 1.5 * gaussian.rvs(20, random_state=0)
    z = x @ np.linalg.pinv(a).T
    singular_values, rho = tangent_geometry(np.tile(a.T, (20, 1, 1)), x - z @ a.T)
    latent = LatentDensity(shape=[2] * n, location=[0] * n, scale=[2**0.5] * n)
    off = log_perpendicular(rho, m - n, stats.chi(m - n, scale=sigma))
    np.testing.assert_allclose(
        latent.logpdf(z) + log_volume(singular_values) + off, gaussian.logpdf(x)
    )


def test_the_densities_equal_scipys():
    z, rho = np.random.default_rng(0).normal(size=(30, 2)), np.linspace(0.1, 40, 30)
    latent = LatentDensity(shape=(0.8, 2.4), location=(0.3, -1), scale=(2, 0.5))
    expected = stats.gennorm.logpdf(z, latent.shape, latent.location, latent.scale).sum(axis=1)
    np.testing.assert_allclose(latent.logpdf(z), expected)
    residual = ResidualDensity(log_mean=0.7, log_deviation=0.4)
    np.testing.assert_allclose(
        residual.logpdf(rho), stats.lognorm.logpdf(rho, 0.4, scale=np.exp(0.7))
    )
