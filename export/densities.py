"""The densities of Section 5, fitted to coordinates that the exported graphs gave."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from runtime.arrays import Floats
from runtime.scoring.densities import LatentDensity, ResidualDensity
from runtime.scoring.geometry import Coordinates, FittedDensity

_SHAPES = (0.5, 2.5)  # a larger shape has a cliff for a tail
_FLOOR_QUANTILE = 0.01
_TINY = 1e-6


def fit_generalised_gaussian(values: Floats) -> tuple[float, float, float]:
    """Shape, location and scale. For a given shape, the likeliest scale has a closed form."""
    location = float(np.median(values))
    distances = np.abs(values.astype(np.float64) - location) + _TINY

    def scale(shape: float) -> float:
        return float((shape * np.mean(distances**shape)) ** (1 / shape))

    def loss(shape: float) -> float:
        return 1 / shape + math.lgamma(1 / shape) + math.log(scale(shape) / shape)

    shape = float(minimize_scalar(loss, bounds=_SHAPES, options={"xatol": 1e-3}).x)
    return shape, location, scale(shape)


def fit_density(at: Coordinates, k: int) -> FittedDensity:
    """`at` holds (P, n) latents and singular values, and (P,) ρ."""
    shape, location, scale = zip(*map(fit_generalised_gaussian, at.z.T), strict=True)
    log_rho = np.log(np.maximum(at.rho, _TINY))
    residual = ResidualDensity(log_mean=log_rho.mean(), log_deviation=max(log_rho.std(), 0.05))
    lowest_rho = math.exp(np.quantile(log_rho, _FLOOR_QUANTILE))
    lowest_singular = np.quantile(at.singular_values, _FLOOR_QUANTILE, axis=0)
    return FittedDensity(
        latent=LatentDensity(shape=shape, location=location, scale=scale),
        residual=residual,
        k=k,
        singular_floor=np.maximum(lowest_singular, _TINY).tolist(),
        rho_floor=max(lowest_rho, residual.turning_point(k)),
    )
