"""The image kind against the paper's recipe written plainly in PyTorch. Needs a quiet machine."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import stats

from export.export import export
from runtime import Scorer
from runtime.arrays import Array, Floats
from training.settings import Settings
from training.train import train

from .harness import print_table
from .peers import laps_ms

_NETWORKS: dict[str, dict[str, Any]] = {
    "the default": {},
    "convolutional, width 32": {"dense": False, "latent_size": 16},
    "the paper's, width 256": {"dense": False, "latent_size": 16, "width": 256},
}


def plain_recipe(networks: torch.nn.Module, scorer: Scorer, frames: Array) -> Floats:
    """One backward pass for each latent, then NumPy's SVD and SciPy's densities for each sample.

    A backward pass gives a row of a Jacobian, so n passes need the double-backward trick.
    """
    density, weights, scores = scorer.manifest.density, scorer.design.scoring.weights, []
    x = torch.from_numpy(frames / 255).float().flatten(1)
    z = networks.encoder(x).requires_grad_()
    y = networks.decoder(z)
    probe = torch.zeros_like(y, requires_grad=True)
    (pulled,) = torch.autograd.grad(y, z, probe, create_graph=True)
    columns = [torch.autograd.grad(row.sum(), probe, retain_graph=True)[0] for row in pulled.T]
    jacobians, design = torch.stack(columns, dim=2).numpy(), scorer.design
    pair = x.numpy(), y.detach().numpy()
    residuals = design.residual(*pair)
    for latent, jacobian, r in zip(z.detach().numpy(), jacobians, residuals, strict=True):
        u, s, _ = np.linalg.svd(jacobian, full_matrices=False)
        rho, fit = max(np.linalg.norm(r - u @ (u.T @ r)), density.rho_floor), density.residual
        log_z = stats.gennorm.logpdf(latent, *dict(density.latent).values()).sum()
        log_rho = stats.lognorm.logpdf(rho, fit.log_deviation, scale=np.exp(fit.log_mean))
        log_s = np.log(np.maximum(s, density.singular_floor)).sum()
        off = log_rho - (density.k - 1) * np.log(rho)
        scores.append(weights.latent * log_z - weights.volume * log_s + weights.perpendicular * off)
    return np.array(scores)


def _each_ms(work: Callable[[Array], object], frames: Array) -> float:
    return float(np.median(laps_ms(lambda: work(frames)))) / len(frames)


def _row(name: str, frames: Array) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        # Three steps, since the weights do not change the cost.
        settings = Settings.resolve(kind="image", steps=3, project=True, **_NETWORKS[name])
        run = train(frames, Path(folder, "run.pt"), settings)
        scorer, networks = Scorer(export(run, Path(folder, "model")).folder, "cpu"), run.networks()

    def plain(batch: Array) -> Floats:
        return plain_recipe(networks, scorer, batch)

    difference = plain(frames[:8]) - [r.log_density for r in scorer.score_batch(frames[:8])]
    assert np.ptp(difference) < 0.5, "the two differ by more than Eq. 7's constant"
    jobs = [(work, frames[:size]) for size in (1, 64) for work in (scorer.score_batch, plain)]
    # In turn, so that a change in the machine's speed falls on both alike.
    return [name, *np.median([[_each_ms(*job) for job in jobs] for _ in range(7)], axis=0)]


if __name__ == "__main__":
    noise = np.random.default_rng(0).integers(0, 256, (64, 32, 32)).astype(np.uint8)
    header = ["networks", "ours, singly", "plain, singly", "ours, 64 at once", "plain, 64 at once"]
    print_table(header, [_row(name, noise) for name in _NETWORKS])
