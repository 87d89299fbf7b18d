"""GPND's log density (Eq. 5 to 7), in log space. All that decides a verdict is in float64."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from pydantic import Field, PositiveFloat

from ..arrays import Floats
from ..schema import Record
from .densities import Density, LatentDensity, ResidualDensity
from .weighting import Weighting

_RANK_TOLERANCE = 1e-12  # on eigenvalues of JᵀJ; J's float32 entries resolve S to about 1e-6
# Larger products, and eigenvectors, wake OpenBLAS's threads, which then spin against onnxruntime's.
ONE_THREAD = 2**18  # multiply-adds


@dataclass(frozen=True)
class Coordinates:
    """Where samples lie with respect to the decoder's manifold."""

    z: Floats  # (..., n)
    singular_values: Floats  # (..., n)
    rho: Floats  # (...)


def tangent_geometry(
    jacobian_t: Floats, residual: Floats, project: bool = True
) -> tuple[Floats, Floats]:
    """Singular values of J, largest first, and ρ = ‖r − U Uᵀ r‖, from the n×n matrix JᵀJ.

    `jacobian_t` is Jᵀ, (P, n, m); `residual` is (P, m). Directions that J lacks project nothing.
    Without `project`, ρ is ‖r‖.
    """
    jt, r = jacobian_t.astype(np.float64), residual.astype(np.float64)
    n, m = jt.shape[1:]
    step = max(1, ONE_THREAD // n**2)
    gram = reduce(np.add, (part @ part.mT for part in np.split(jt, range(step, m, step), axis=2)))
    if not (finite := np.isfinite(gram)).all():
        broken = ~finite.all(axis=(1, 2))
        gram[broken], r[broken] = 0, np.nan  # or LAPACK would fail the whole batch
    squares, parallel = np.linalg.eigvalsh(gram), np.zeros(len(gram))  # S²
    if project:
        pulled = jt @ r[..., None]  # Jᵀr
        ridge = (_RANK_TOLERANCE * squares[:, -1:, None] + 1e-100) * np.eye(n)
        parallel = (pulled.mT @ np.linalg.solve(gram + ridge, pulled))[:, 0, 0]  # ‖Uᵀr‖²
    rho = np.sqrt(np.maximum(np.vecdot(r, r) - parallel, 0))
    return np.sqrt(np.maximum(squares[:, ::-1], 0)), rho


def log_volume(singular_values: Floats) -> Floats:
    """log |det S⁻¹|, the factor that turns p(z) into the density along the manifold (Eq. 6)."""
    total: Floats = np.log(singular_values).sum(axis=-1)
    return -total


def log_perpendicular(rho: Floats, k: int, density: Density) -> Floats:
    """Log density off the manifold (Eq. 7). The paper prints ρ^k; a sphere's area has ρ^(k−1)."""
    log_unit_sphere = math.log(2) + k / 2 * math.log(math.pi) - math.lgamma(k / 2)
    log_sphere: Floats = log_unit_sphere + (k - 1) * np.log(rho)
    return density.logpdf(rho) - log_sphere


class Weights(Record):
    """Of the three terms in the sum. Eq. 5 has ones."""

    latent: float = Field(default=1, ge=0)
    volume: float = Field(default=1, ge=0)
    perpendicular: float = Field(default=1, ge=0)


class Scoring(Record):
    """The choices in the score that are made before anything is fitted."""

    weights: Weights = Weights()
    weighting: Weighting = Weighting()
    project: bool = True  # False takes ‖r‖ for ρ
    shortlist: int = Field(default=1, ge=1)  # samples of a frame whose Jacobian is computed
    worst: int = Field(default=1, ge=1)  # samples whose mean is the frame's score
    clusters: float = Field(default=0, ge=0)  # the weight of a row's density under `Clusters`


class FittedDensity(Record):
    """All that turns coordinates into a log density."""

    latent: LatentDensity
    residual: ResidualDensity
    k: int = Field(ge=1)  # m − n
    # Without floors, a saturated decoder and a blank frame would score without limit.
    singular_floor: tuple[PositiveFloat, ...]
    rho_floor: PositiveFloat

    @property
    def residual_deviation(self) -> float:
        """Of one value in a good sample's residual."""
        return math.exp(self.residual.log_mean) / math.sqrt(self.k)

    def terms(self, at: Coordinates, weights: Weights) -> Floats:
        """(..., 3): the weighted log p(z), −Σ log S and log p⊥, whose sum is log p(x)."""
        singular_values = np.maximum(at.singular_values, self.singular_floor)
        rho = np.maximum(at.rho, self.rho_floor)
        terms = np.empty((*rho.shape, 3))
        terms[..., 0] = weights.latent * self.latent.logpdf(at.z)
        terms[..., 1] = weights.volume * log_volume(singular_values)
        terms[..., 2] = weights.perpendicular * log_perpendicular(rho, self.k, self.residual)
        return terms
