"""The little that a lesson needs to know of a frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...arrays import Array, Floats

WHOLE, WORST = 0, 1  # a signature's rows: the mean residual of all cells, and of the worst few
_SEARCHED, _SUMMARISED = 32, 8  # cells


@dataclass(frozen=True)
class WorstCells:
    """The C cells with the largest residuals, largest first."""

    indices: Array  # (C,) into P
    residual: Floats  # (C, m)
    log_norm: Floats  # (C,)
    signature: Floats  # (2, m)
    variant: int = 0  # the number of the variant that took out what its good frames have in common

    @classmethod
    def of(cls, residual: Floats, norm: Floats) -> Self:
        indices = np.argsort(norm)[::-1][:_SEARCHED]  # NaN first
        worst, whole = residual[indices], np.einsum("pm->m", residual) / len(residual)
        signature = np.stack([whole, worst[:_SUMMARISED].mean(axis=0)])
        return cls(indices, worst, np.log(np.maximum(norm[indices], 1e-12)), signature)
