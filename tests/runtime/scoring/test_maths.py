"""The score, against slow and independent references."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from export.fit import fit_density, fit_generalised_gaussian
from export.graphs import autoencoder_graphs
from runtime.model.manifest import DECODER_JVP
from runtime.scoring.densities import LatentDensity, ResidualDensity
from runtime.scoring.engine import CPU, Graph
from runtime.scoring.geometry import (
    Coordinates,
    Weights,
    log_perpendicular,
    log_volume,
    tangent_geometry,
)
from training.networks.architectures import Convolutional, Dense


@pytest.mark.parametrize(
    ("architecture", "size"),
    [(Dense(20, 32), 20), (Convolutional(32, 1, 8), 1024), (Convolutional(64, 3, 32), 12288)],
)
def test_the_jvp_graph_equals_jacfwd(architecture, size):
    torch.manual_seed(0)
    encoder, decoder = architecture.encoder(5).eval(), architecture.decoder(5)
    for parameter in decoder.parameters():  # batch norm must not be the identity
        parameter.data += 0.1 * torch.randn_like(parameter)
    decoder(3 * torch.randn(64, 5))
    decoder.eval().requires_grad_(False)
    files = autoencoder_graphs(encoder.requires_grad_(False), decoder, torch.rand(2, size))
    z = torch.randn(7, 5)
    basis = np.tile(np.eye(5, dtype=np.float32), (7, 1, 1))
    x, jacobian_t = Graph(files[DECODER_JVP], CPU, 1).run(z.numpy(), basis)
    expected = torch.stack([torch.func.jacfwd(lambda v: decoder(v[None])[0])(v) for v in z])
    np.testing.assert_allclose(x, decoder(z), atol=1e-4)
    np.testing.assert_allclose(jacobian_t, expected.mT, atol=1e-4 * expected.abs().max().item())


@pytest.mark.parametrize("rank", [6, 4, 0])
def test_the_fast_svd_equals_numpys(rank, monkeypatch):
    monkeypatch.setattr("runtime.scoring.geometry._ONE_THREAD", 6 * 6 * 16)  # JᵀJ in parts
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
