"""Gaussians on a summary of a frame's cells, and the one scale that all such parts share."""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat

from ...arrays import Archive, Array, Floats
from .base import Part

_WORST = 3  # places whose mean distance is the frame's
_MOST_CREDIT = 2.0  # spreads: being very like a training photo must not excuse a defect


def distances(summary: Floats, mean: Floats, whitener: Floats) -> Floats:
    """Mahalanobis distances of (..., k) summaries. No BLAS product, whose threads would spin."""
    whitened = np.vecdot(whitener, (summary - mean)[..., None, :])
    lengths: Floats = np.sqrt(np.vecdot(whitened, whitened))
    return lengths


def of_worst_places(by_place: Floats) -> Floats:
    """(..., Q) to (...). NaN counts as the worst."""
    mean: Floats = np.sort(by_place)[..., -_WORST:].mean(axis=-1)
    return mean


@dataclass(frozen=True)
class Gaussians(Archive):
    """One for each of V variants of the product and Q places, on k values."""

    axes: Array  # which of a cell's values are summarised
    mean: Floats  # (V, Q, k)
    whitener: Floats  # (V, Q, k, k)
    usual: Floats  # (V,): the median distance of good photos that were left out of the fit
    spread: Floats  # (V,): its deviation, over their moved views too

    def deviations(self, summary: Floats) -> tuple[int, Floats]:
        """The variant that suits the frame best, and (Q,) spreads beyond its usual distance."""
        by_variant = distances(summary, self.mean, self.whitener).astype(np.float64)
        by_variant = (by_variant - self.usual[:, None]) / self.spread[:, None]
        best = int(of_worst_places(by_variant).argmin())
        return best, by_variant[best]


class GaussianPart(Part):
    weight: NonNegativeFloat  # nats for each spread beyond the usual distance

    @property
    def files(self) -> tuple[str]:
        return (f"{self.name}.npz",)

    def log_density(self, deviations: Floats) -> Floats:
        """Up to a constant. Unlike the Gaussian's own, its fall cannot drown the other parts."""
        return -self.weight * np.maximum(deviations, -_MOST_CREDIT)
