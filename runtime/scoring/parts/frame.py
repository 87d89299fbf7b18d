"""The mix of a frame's cells, wherever they lie. It shows a wrong count, and an empty fixture."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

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

    def open(self, design: Patches, files: Mapping[str, bytes]) -> Judge:
        good = Gaussians.from_bytes(files[self.files[0]])

        def judge(x: Floats) -> Finding:
            deviations = good.deviations(frame_summary(x))
            return Finding(self.log_density(deviations).item(), everywhere=True)

        return judge
