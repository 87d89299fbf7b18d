"""How much a frame's cells differ: a plainer frame-wide part, for models with no `frame` part."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from ...arrays import Floats
from ..kinds import Patches
from .base import Finding, Judge, Part

_ALLOWED = 3.0  # deviations; good frames stay below about 2


def variety(x: Floats, axes: tuple[int, ...]) -> Floats:
    """The deviation of these values over a frame's (P, m) cells."""
    deviations: Floats = x[:, axes].std(axis=0, dtype=np.float64)
    return deviations


class Variety(Part):
    """Only a loss of variety counts: whatever is added to a frame shows in its own cells."""

    name: Literal["variety"] = "variety"
    axes: tuple[int, ...]  # negative ones count from the end
    centre: tuple[float, ...]
    scale: tuple[PositiveFloat, ...]
    weight: NonNegativeFloat

    def open(self, design: Patches, files: Mapping[str, bytes]) -> Judge:
        return self._judge

    def _judge(self, x: Floats) -> Finding:
        loss = np.maximum(self.centre - variety(x, self.axes), 0) / self.scale
        distance = np.sqrt(np.square(loss).mean())
        beyond = np.maximum(distance - _ALLOWED, 0)
        return Finding(float(-self.weight * beyond**2), everywhere=True)
