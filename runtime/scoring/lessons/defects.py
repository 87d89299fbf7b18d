"""Defect lessons: a second opinion on each frame, from clues that it resembles the taught defects.

The lower opinion counts. So a lesson only adds evidence against a frame, and the good frames that
set γ, which are low already, seldom fall further.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import NonNegativeFloat

from ...arrays import Floats
from ...schema import Record
from ..parts.base import Finding
from .matrix import Matrix, product, unit
from .signatures import WHOLE, WORST, WorstCells

_STRONGEST = 3  # cells, whose mean is the frame's
_WIDE = 2  # times what its cells cost must the whole frame cost, for the fault to have no place
_ALIKE = 0.5  # the cosine from which a frame's worst cells carry the name of a taught photo's


class Clues(NamedTuple):
    """Each is larger for a frame that resembles the taught defects."""

    strength: float  # the log of its worst cells' length along those of the taught photos
    likeness: float  # of the whole frame to the nearest taught one, beyond that of good frames
    lean: float  # of the whole frame towards all taught ones


class Detector(Record):
    span: Matrix  # (S, m), which gives `strength`
    leaning: Matrix  # (m,), which gives `lean`
    centres: Matrix  # (2, m): good frames' mean residual in all cells, and in the telling ones
    likeness_bar: float
    allowances: dict[int, float] = {}  # by variant, its good frames' added strength  # noqa: RUF012
    # The opinion is `offset`, less each clue's cost, plus some parts of the score times a weight.
    offset: float = 0
    usual: tuple[float, float, float] = (0, 0, 0)  # the clues that cost nothing
    weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (0, 0, 0)
    part_weights: dict[str, NonNegativeFloat] = {}  # noqa: RUF012

    def fits(self, size: int) -> bool:
        shapes = self.span.shape[1:], self.leaning.shape, self.centres.shape
        return shapes == ((size,), (size,), (2, size))

    def costs(self, clues: Clues) -> Clues:
        terms = zip(clues, self.usual, self.weights, strict=True)
        return Clues(*((clue - usual) * weight for clue, usual, weight in terms))

    def opinion(self, clues: Clues, parts: Mapping[str, float]) -> float:
        further = sum(weight * parts.get(name, 0) for name, weight in self.part_weights.items())
        return self.offset - sum(self.costs(clues)) + further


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
        span, centres = detector.span.array(), detector.centres.array()
        self._span, self._leaning = np.ascontiguousarray(span.T), detector.leaning.array()
        self._usual_along = span @ centres[WORST]
        self._usual_lean = float(self._leaning @ centres[WHOLE])
        self._wholes = with_their_mean(signatures[:, WHOLE])
        self._worst = unit(signatures[:, WORST])

    def __call__(
        self, cells: WorstCells, parts: Mapping[str, float], count: int
    ) -> tuple[Finding, Match]:
        """What its opinion takes off the other `parts`, for a frame of `count` cells."""
        clues, lengths = self.clues(cells)
        fall = min(self._detector.opinion(clues, parts) - sum(parts.values()), 0.0)
        by_cell = partial(_by_cell, cells, fall * lengths**2, count)
        costs = self._detector.costs(clues)
        everywhere = costs.likeness + costs.lean > _WIDE * costs.strength
        return Finding(fall, by_cell, everywhere), self._match(cells)

    def clues(self, cells: WorstCells) -> tuple[Clues, Floats]:
        """With the cells' (C,) lengths, as `strength` gives them."""
        strength, lengths = self.strength(cells.residual)
        lean = float(self._leaning @ cells.signature[WHOLE])
        return Clues(
            strength=strength - self._detector.allowances.get(cells.variant, 0),
            likeness=max(likeness(cells.signature, self._wholes) - self._detector.likeness_bar, 0),
            lean=lean if cells.variant else lean - self._usual_lean,
        ), lengths

    def strength(self, residual: Floats) -> tuple[float, Floats]:
        """Of a frame's worst cells, and their lengths along the span, with the longest near 1."""
        along = product(residual, self._span) - self._usual_along
        lengths = np.sqrt(np.vecdot(along, along) + 1e-12)
        strength = float(np.log(np.sort(lengths)[-_STRONGEST:]).mean())
        return strength, lengths / np.exp(strength)

    def _match(self, cells: WorstCells) -> Match:
        cosines = np.vecdot(self._worst, unit(cells.signature[WORST]))
        return Match(self._kinds[cosines.argmax()], bool(cosines.max() >= _ALIKE))


def _by_cell(cells: WorstCells, falls: Floats, count: int) -> Floats:
    by_cell = np.zeros(count)
    by_cell[cells.indices] = falls
    return by_cell
