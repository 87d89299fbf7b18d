"""Fitting the parts of the score that judge places and whole frames.

Each is put on its scale by cross-validation: by how far good frames lie that it was not fitted to.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from runtime.arrays import Array, Floats
from runtime.scoring.kinds import Patches
from runtime.scoring.parts.frame import frame_summary
from runtime.scoring.parts.gaussians import Gaussians, distances, of_worst_places
from runtime.scoring.parts.places import PlaceGrid

from ..backbone.descriptors import Axes
from ..settings import Settings

_PLACE_AXES = 64  # the main ones; a few hundred views cannot fix a covariance of more
_SHARED = 0.3  # of a place's covariance is the mean of all places'
_RIDGE = 0.01  # of the mean variance before whitening, so that the main axes count most
_FOLDS = 10
_HIGH_QUANTILE, _ITS_DEVIATIONS = 0.9, 1.282  # of a Gaussian
_LEAST_SPREAD = 0.03  # of the usual distance

_Regularised = Callable[[Tensor], Tensor]  # (Q, k, k) covariances, made fit to invert


class Summaries:
    """Collects what each part reads of every view."""

    def __init__(self, design: Patches, axes: Axes, settings: Settings) -> None:
        self._grid, self._weights = PlaceGrid(design), settings.score.parts
        self._main_axes = np.argsort(-axes.variances)[:_PLACE_AXES]
        self._gains = torch.from_numpy(np.tile(axes.gains, 2))  # of the means and the deviations
        self._places, self._frames = list[Floats](), list[Floats]()

    def add(self, x: Floats) -> None:
        self._places.append(self._grid.summary(x[:, self._main_axes]))
        self._frames.append(frame_summary(x))

    def fitted(
        self, plan: Sequence[int], variants: list[list[int]], families: Sequence[int]
    ) -> dict[str, dict[str, Tensor]]:
        """As a checkpoint holds them. `plan` is the frame of each view that was added."""
        members = [np.isin(plan, frames) for frames in variants]
        kin, parts = np.array(families)[plan], {}
        if self._weights.places:
            parts["places"] = _fit(self._places, members, kin, self._main_axes, _shared)
        if self._weights.frame:
            every_axis = np.arange(len(self._gains) // 2)
            parts["frame"] = _fit(self._frames, members, kin, every_axis, self._ridged)
        return {
            name: {key: torch.from_numpy(values) for key, values in vars(part).items()}
            for name, part in parts.items()
        }

    def _ridged(self, covariance: Tensor) -> Tensor:
        return ridged(covariance, _RIDGE, self._gains)


def ridged(covariance: Tensor, ridge: float, gains: Tensor) -> Tensor:
    """With `ridge` times the mean variance added, as it was before the values had their `gains`."""
    variance = (covariance[0].diagonal() / gains**2).mean()
    return covariance + torch.diag(ridge * variance * gains**2)


def _shared(covariances: Tensor) -> Tensor:
    return torch.lerp(covariances, covariances.mean(dim=0), _SHARED)


def _fit(
    views: list[Floats], variants: list[Array], families: Array, axes: Array, steady: _Regularised
) -> Gaussians:
    summaries = np.stack(views)  # (views, Q, k)
    fits = [
        (*gaussian(summaries[own], steady), *scale(summaries[own], families[own], steady))
        for own in variants
    ]
    return Gaussians(axes, *(np.array(values, np.float32) for values in zip(*fits, strict=True)))


def gaussian(summaries: Floats, steady: _Regularised) -> tuple[Floats, Floats]:
    """The (Q, k) means and (Q, k, k) whiteners of (views, Q, k) summaries."""
    mean = summaries.mean(axis=0)
    centred = torch.from_numpy(summaries - mean).double().transpose(0, 1)
    covariances = steady(centred.mT @ centred / len(summaries))
    identity = torch.eye(mean.shape[1], dtype=torch.float64)
    root = torch.linalg.cholesky(covariances + 1e-6 * identity)  # even of identical views
    return mean, torch.linalg.solve_triangular(root, identity, upper=False).float().numpy()


def scale(summaries: Floats, families: Array, steady: _Regularised) -> tuple[float, float]:
    """The usual distance and its spread, with each view judged by other families' Gaussian.

    A family's first view is its photo as it was taken, and these say what is usual.
    """
    _, photos, family = np.unique(families, return_index=True, return_inverse=True)
    folds, found = family % _FOLDS, np.empty(len(summaries))
    for fold in np.unique(folds):
        others = summaries[folds != fold] if folds.any() else summaries  # a single family
        fit = gaussian(others, steady)
        for view in np.flatnonzero(folds == fold):
            found[view] = of_worst_places(distances(summaries[view], *fit))
    middle, high = np.quantile(found, [0.5, _HIGH_QUANTILE])
    spread = max((high - middle) / _ITS_DEVIATIONS, _LEAST_SPREAD * middle, 1e-3)
    return float(np.median(found[photos])), spread
