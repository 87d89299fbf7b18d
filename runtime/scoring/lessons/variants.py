"""A good lesson: a variant of the product that training did not see.

Its tint is undone in the pixels, and its stamp is covered. The main directions of what is left are
projected out of each residual, as if they extended the Jacobian's span.
Each part of the score is then put on the scale that it has for the other good parts.
"""

from dataclasses import replace

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from ...arrays import Floats
from ...schema import Record
from ..kinds import Patches
from ..parts.base import Finding
from .matrix import Matrix, product
from .stamps import OpenStamp, Stamp
from .tints import Tint

MARKS = 0  # the variant with no tint and no gate: small marks that any part may carry


class Scale(Record):
    gain: PositiveFloat = 1
    offset: float = 0
    most: float | None = None  # being closer to the first product must not excuse a defect

    def __call__(self, log_density: Floats | float) -> Floats:
        scaled = self.offset + self.gain * np.asarray(log_density)
        return np.asarray(scaled if self.most is None else np.minimum(scaled, self.most))

    def of(self, finding: Finding) -> Finding:
        by_cell = finding.by_cell
        return replace(
            finding,
            log_density=float(self(finding.log_density)),
            by_cell=(lambda: self(by_cell())) if by_cell else None,
        )


class Gate(Record):
    """A frame is of the variant if its signature, times these weights, adds up to the bar."""

    weights: Matrix  # (2, m)
    bar: float


class Variant(Record):
    number: NonNegativeInt = MARKS  # a later lesson with the same number takes this one's place
    tint: Tint | None = None
    gate: Gate | None = None  # among the frames of its tint
    stamp: Stamp | None = None
    directions: Matrix  # (d, m), orthonormal
    scales: dict[str, Scale] = {}  # by part of the score  # noqa: RUF012
    level: PositiveFloat = 1  # brings its residuals to the others' length, for the defect lessons
    # So that a later lesson can go on from this one:
    strengths: tuple[float, ...] = ()  # the length of the taught residuals along each direction
    held_out: tuple[dict[str, float], ...] = ()  # each photo's parts, judged without that photo
    cells: Matrix | None = None  # (photos, C, m): what is then left of the latest ones' worst cells

    def fits(self, design: Patches, size: int) -> bool:
        """Whether its arrays are those of a model whose cells have so many values."""
        return (
            self.directions.shape == (len(self.strengths), size)
            and (not self.gate or self.gate.weights.shape == (2, size))
            and (not self.cells or self.cells.shape[2:] == (size,))
            and (not self.stamp or self.stamp.fits(design, size))
        )


class OpenVariant:
    def __init__(self, stored: Variant) -> None:
        self.stored = stored
        self._rows = stored.directions.array()
        self._columns = np.ascontiguousarray(self._rows.T)
        self._gate = stored.gate and (stored.gate.weights.array(), stored.gate.bar)
        self.stamp = OpenStamp(stored.stamp) if stored.stamp else None

    def admits(self, signature: Floats, tint: Tint | None) -> bool:
        if tint != self.stored.tint:
            return False
        return not self._gate or bool((self._gate[0] * signature).sum() >= self._gate[1])

    def unexplained(self, residual: Floats) -> Floats:
        """(P, m)."""
        explained = product(product(residual, self._columns), self._rows)
        left: Floats = np.subtract(residual, explained, out=explained)
        return left

    def unexplained_norm(self, residual: Floats, norm: Floats) -> Floats:
        """The norms of `unexplained`, in half its time."""
        along = product(residual, self._columns)
        left: Floats = np.sqrt(np.maximum(norm**2 - np.vecdot(along, along), 0))
        return left
