"""Defect lessons: a part of the score that is 0 unless a frame resembles a taught defect.

It is never above 0, so a lesson only adds evidence against a frame, and hides none of another kind.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeFloat

from ...arrays import Floats
from ...schema import Record
from ..parts.base import Finding
from .matrix import Matrix, product, unit
from .signatures import WHOLE, WORST, WorstCells

_GAIN = 0.05  # in log ‖r‖, for each deviation by which a cell exceeds a filter's bar
_COUNTED = 4  # cells, whose mean is the frame's
_ALIKE = 0.5  # the cosine from which a frame's worst cells carry the name of a taught photo's


class Detector(Record):
    filters: Matrix  # (E, m): each answers to one look of defect, in deviations of good cells
    bars: tuple[float, ...]  # (E,): answers up to these count nothing
    cell_weight: NonNegativeFloat  # nats for each unit of log ‖r‖
    likeness_bar: float
    likeness_weight: NonNegativeFloat  # nats for each unit of `likeness` above its bar


class Match(NamedTuple):
    kind: str  # of the nearest taught photo; empty if that has no name
    is_close: bool


def with_their_mean(vectors: Floats) -> Floats:
    """N unit vectors, and as one more what they have in common."""
    each = unit(vectors)
    return np.concatenate([each, unit(each.mean(axis=0, keepdims=True))])


def likeness(signature: Floats, taught: Floats) -> float:
    """Of a whole frame to the nearest taught one, as a cosine. It shows wide and faint defects."""
    return float(np.vecdot(taught, unit(signature[WHOLE])).max())


class DefectFinder:
    """`signatures` is (N, 2, m) for the N taught photos, and `kinds` their names."""

    def __init__(self, detector: Detector, signatures: Floats, kinds: Sequence[str]) -> None:
        self._detector, self._kinds = detector, kinds
        self._filters = np.ascontiguousarray(detector.filters.array().T)
        self._bars = np.array(detector.bars, np.float32)
        self._wholes = with_their_mean(signatures[:, WHOLE])
        self._worst = unit(signatures[:, WORST])

    def __call__(self, cells: WorstCells, count: int) -> tuple[Finding, Match]:
        """For a frame of `count` cells."""
        detector = self._detector
        answers = product(cells.residual, self._filters) - self._bars
        raised = _GAIN * np.maximum(answers.max(axis=1), 0)
        growth = np.sort(cells.log_norm + raised)[::-1] - cells.log_norm
        local = detector.cell_weight * float(growth[:_COUNTED].mean())
        excess = likeness(cells.signature, self._wholes) - detector.likeness_bar
        wide = detector.likeness_weight * max(excess, 0)
        by_cell = partial(self._by_cell, cells, raised, count)
        return Finding(0 - local - wide, by_cell, everywhere=wide > local), self._match(cells)

    def _by_cell(self, cells: WorstCells, raised: Floats, count: int) -> Floats:
        by_cell = np.zeros(count)
        by_cell[cells.indices] = -self._detector.cell_weight * raised
        return by_cell

    def _match(self, cells: WorstCells) -> Match:
        cosines = np.vecdot(self._worst, unit(cells.signature[WORST]))
        return Match(self._kinds[cosines.argmax()], bool(cosines.max() >= _ALIKE))
