"""What belongs at each place. A good component in the wrong slot is made of good cells."""

import math
from collections.abc import Mapping
from typing import Literal

import cv2
import numpy as np

from ...arrays import Floats
from ..kinds import Patches
from .base import Finding, Judge
from .gaussians import GaussianPart, Gaussians, of_worst_places

_MOST_PLACES = 128


class PlaceGrid:
    """Places are overlapping squares of cells: 3×3 at every second cell, or more in large grids."""

    def __init__(self, design: Patches) -> None:
        self._grid, self._inspected = design.grid, design.inspected
        step = max(2, math.ceil(math.sqrt(math.prod(self._grid) / _MOST_PLACES)))
        self._down, self._across = (_windows(side, step) for side in self._grid)
        counts = self._sums(np.ones((len(self._inspected), 1), np.float32))
        self._kept = np.flatnonzero(counts)  # places with any inspected cell
        self._counts = counts[self._kept]

    def summary(self, x: Floats) -> Floats:
        """(Q, k): each place's mean of a frame's (P, k) cells."""
        means: Floats = self._sums(x)[self._kept] / self._counts
        return means

    def by_cell(self, by_place: Floats) -> Floats:
        """(P,) from (Q,)."""
        places = np.full((len(self._down), len(self._across)), by_place.min(), np.float32)
        places.flat[self._kept] = by_place
        return cv2.resize(places, self._grid[::-1]).ravel()[self._inspected]

    def _sums(self, x: Floats) -> Floats:
        cells = np.zeros((math.prod(self._grid), x.shape[1]), np.float32)
        cells[self._inspected] = x
        rows = self._across @ cells.reshape(*self._grid, -1)  # many small products: one thread
        sums: Floats = (self._down @ rows.swapaxes(0, 1)).swapaxes(0, 1)
        return sums.reshape(-1, x.shape[1])


def _windows(side: int, step: int) -> Floats:
    """(places, side): each cell's share in windows of step + 1 cells, spread evenly over a side."""
    count = math.ceil(side / step)
    centres = (np.arange(count) + 0.5) * side / count - 0.5
    shares = step / 2 + 1 - np.abs(np.arange(side) - centres[:, None])
    return np.asarray(shares.clip(0, 1), np.float32)


class Places(GaussianPart):
    name: Literal["places"] = "places"

    def open(self, design: Patches, files: Mapping[str, bytes]) -> Judge:
        grid, good = PlaceGrid(design), Gaussians.from_bytes(files[self.files[0]])

        def judge(x: Floats) -> Finding:
            _, by_place = good.deviations(grid.summary(x[:, good.axes]))
            return Finding(
                float(self.log_density(of_worst_places(by_place))),
                lambda: self.log_density(grid.by_cell(by_place)),
            )

        return judge
