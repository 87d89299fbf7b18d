"""A variant's local feature, such as a logo. It is found in each frame, and excused only there."""

from dataclasses import replace
from operator import le

import cv2
import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from ...arrays import Array, Floats
from ...schema import Record
from ..kinds import Patches
from ..manifold import Rebuilt
from .matrix import Matrix, product


class Stamp(Record):
    look: Matrix  # (m,): the direction in which it pulls the residuals
    excess: Matrix  # (rows, columns): what it adds to the residuals' variance, which is 1 without
    reach: tuple[NonNegativeInt, NonNegativeInt]  # cells that it may lie off, down and across
    least: PositiveFloat  # a weaker match is something else
    # The product of these two is the mean of good frames' cells, where they have no stamp.
    ground_places: Matrix  # (P, g)
    ground_looks: Matrix  # (g, m)

    def fits(self, design: Patches, size: int) -> bool:
        rank = self.ground_looks.shape[:1]
        return (
            (self.look.shape, self.excess.shape) == ((size,), design.grid)
            and self.ground_places.shape == (len(design.inspected), *rank)
            and self.ground_looks.shape == (*rank, size)
            and all(map(le, self.reach, design.grid))
        )


def on_grid(values: Floats, design: Patches) -> Floats:
    """(P,) to (rows, columns), with 0 under the mask."""
    grid = np.zeros(design.grid, np.float32)
    grid.flat[design.inspected] = values
    return grid


def answers(residual: Floats, look: Floats, design: Patches) -> Floats:
    """(rows, columns): how strongly each cell shows the look."""
    return on_grid(np.maximum(np.vecdot(residual, look), 0) ** 2, design)


def moved(grid: Floats, by: Floats) -> Floats:
    """Down and across, also by parts of a cell."""
    return cv2.warpAffine(grid, np.array([[1, 0, by[1]], [0, 1, by[0]]]), grid.shape[::-1])


def best_match(grid: Floats, pattern: Floats, reach: tuple[int, ...]) -> tuple[Floats, float]:
    """How far the pattern must move to cover most of the grid's values, and how much that is."""
    down, across = reach
    padded = cv2.copyMakeBorder(grid, down, down, across, across, cv2.BORDER_CONSTANT)
    matches: Array = cv2.matchTemplate(padded, pattern, cv2.TM_CCORR)
    row, column = divmod(int(matches.argmax()), matches.shape[1])
    peak = _summit(matches[:, column], row) - down, _summit(matches[row], column) - across
    return np.array(peak), float(matches[row, column])


def _summit(values: Floats, highest: int) -> float:
    """Of the parabola through the highest value and its neighbours."""
    if not 0 < highest < len(values) - 1:
        return highest
    before, top, after = values[highest - 1 : highest + 2].tolist()
    return highest + float((after - before) / max(2 * (2 * top - before - after), 1e-12))


class OpenStamp:
    def __init__(self, stored: Stamp) -> None:
        self.stored = stored
        self.look, self.excess = stored.look.array(), stored.excess.array()
        self._ground = product(stored.ground_places.array(), stored.ground_looks.array())

    def find(self, residual: Floats, design: Patches) -> Floats | None:
        """How far it lies from its usual place, if the frame has it."""
        shown = answers(residual, self.look, design)
        shift, match = best_match(shown, self.excess, self.stored.reach)
        return shift if match >= self.stored.least else None

    def covered(self, rebuilt: Rebuilt, design: Patches) -> Rebuilt:
        """One frame, whose stamp is faded until its residuals are those of ordinary cells.

        The cells fade into the ground, so that the further parts of the score can judge the rest.
        """
        if (shift := self.find(rebuilt.residual[0], design)) is None:
            return rebuilt
        gains = 1 / np.sqrt(1 + moved(self.excess, shift).ravel()[design.inspected])
        under = np.flatnonzero(gains < 1)
        x, ground = rebuilt.x.copy(), self._ground[under]
        x[0, under] = ground + gains[under, None] ** 2 * (x[0, under] - ground)
        residual, norm = rebuilt.residual * gains[:, None], rebuilt.residual_norm * gains
        return replace(rebuilt, x=x, residual=residual, residual_norm=norm)
