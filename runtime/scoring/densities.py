"""The fitted densities. Export fits them; here they are only evaluated, without SciPy."""

import math
from functools import cached_property
from typing import Protocol

import numpy as np
from pydantic import PositiveFloat

from ..arrays import Floats
from ..schema import Record


class Density(Protocol):
    def logpdf(self, values: Floats, /) -> Floats: ...


class LatentDensity(Record):
    """p(z): one generalised Gaussian for each latent."""

    shape: tuple[PositiveFloat, ...]
    location: tuple[float, ...]
    scale: tuple[PositiveFloat, ...]

    @cached_property
    def _log_peak(self) -> float:
        pairs = zip(self.shape, self.scale, strict=True)
        return sum(math.log(beta / (2 * alpha)) - math.lgamma(1 / beta) for beta, alpha in pairs)

    @np.errstate(divide="ignore")
    def logpdf(self, z: Floats) -> Floats:
        """(..., n) to (...), in z's own precision. In float32, exp and log far outrun a power."""
        shape, location, scale = np.array([self.shape, self.location, self.scale], z.dtype)
        exponents: Floats = np.exp(shape * np.log(np.abs((z - location) / scale)))
        return np.asarray(self._log_peak - exponents.sum(axis=-1))


class ResidualDensity(Record):
    """p(ρ): log-normal. Unlike the paper's histogram it is smooth and has tails."""

    log_mean: float
    log_deviation: PositiveFloat

    def logpdf(self, rho: Floats) -> Floats:
        log_rho: Floats = np.log(rho)
        deviations = (log_rho - self.log_mean) / self.log_deviation
        return -0.5 * deviations**2 - log_rho - math.log(self.log_deviation * math.sqrt(math.tau))

    def turning_point(self, k: int) -> float:
        """The ρ above which Eq. 7 only falls."""
        return math.exp(self.log_mean - k * self.log_deviation**2)
