"""The mix of a frame's cells, wherever they lie. It shows a wrong count, and an empty fixture."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat

from ...arrays import Floats
from ..kinds import Patches
from .base import Finding, Judge
from .gaussians import GaussianPart, Gaussians


def frame_summary(x: Floats) -> Floats:
    """(1, 2m): the mean and the deviation of each value over a frame's (P, m) cells."""
    mean = np.einsum("pm->m", x) / len(x)  # both sums in a third of the time of `x.std`
    variance = np.einsum("pm,pm->m", x, x) / len(x) - mean**2
    return np.concatenate([mean, np.sqrt(np.maximum(variance, 0))])[None]


class WholeFrame(GaussianPart):
    name: Literal["frame"] = "frame"
    # For each variant, the nats by which its good cells score below the main one's.
    allowances: tuple[NonNegativeFloat, ...] = (0,)

    def open(self, design: Patches, files: Mapping[str, bytes]) -> Judge:
        good = Gaussians.from_bytes(files[self.files[0]])

        def judge(x: Floats) -> Finding:
            variant, deviations = good.deviations(frame_summary(x))
            log_density = self.log_density(deviations).item()
            return Finding(log_density, everywhere=True, allowance=self.allowances[variant])

        return judge
