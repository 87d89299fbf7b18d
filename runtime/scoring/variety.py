"""The frame-wide term. Every cell of an empty fixture is a good cell; their mix is not."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from ..arrays import Floats
from ..schema import Record

_AXES = 8
_ALLOWED = 3.0  # deviations; good frames stay below about 2


def variety(x: Floats) -> Floats:
    """(B, 8): how much a frame's (P, m) cells differ along the main axes, which come last."""
    deviations: Floats = np.ascontiguousarray(x[..., -_AXES:].mT, np.float64).std(axis=2)
    return deviations


class Layout(Record):
    """The `variety` of good frames."""

    centre: tuple[float, ...]
    scale: tuple[PositiveFloat, ...]
    weight: NonNegativeFloat

    def log_density(self, x: Floats) -> Floats:
        """(B, 1), up to a constant. It is flat where good frames lie, so it adds no noise.

        Only a loss of variety counts: whatever is added to a frame shows in its own cells.
        """
        loss = np.maximum(self.centre - variety(x), 0) / self.scale
        distance = np.sqrt(np.square(loss).mean(axis=1))
        return np.asarray(-self.weight * np.maximum(distance[:, None] - _ALLOWED, 0) ** 2)
