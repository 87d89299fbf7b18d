"""The rule for γ where no other is named: in export, and in calibration."""

from dataclasses import dataclass

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.outliers import FAR, deviations_below

from .conformal import DEFAULT_RATE, rank_for, supported_rate

_FAINT_STRAYS, _HIGHEST_RATE = 2, 0.05
_BOUND_CONFIDENCE = 0.95


@dataclass(frozen=True)
class DefaultGamma:
    """A stray, which is a defective frame among the good ones, would become γ. So far ones are
    screened out, and γ stays above two faint ones where that costs no more than 5%.

    The stated rate counts all these as false rejects: they may be good, and γ rejects them.
    """

    gamma: float
    rank: int  # among all the scores, from 1
    count: int
    screened: int

    @classmethod
    def of(cls, good: Floats, others: Floats | None = None) -> "DefaultGamma":
        """`others` are further good scores, which only steady the spread."""
        kept = np.sort(good[deviations_below(good, others) < FAR])
        above_strays = min(_FAINT_STRAYS + 1, rank_for(len(kept), _HIGHEST_RATE))
        rank = max(1, above_strays, rank_for(len(kept), DEFAULT_RATE))
        screened = len(good) - len(kept)
        return cls(float(kept[rank - 1]), screened + rank, len(good), screened)

    @property
    def false_reject(self) -> float:
        return supported_rate(self.rank, self.count)

    @property
    def rate_in_words(self) -> str:
        """With its upper bound, since few frames can leave the true rate far from its mean."""
        bound = supported_rate(self.rank, self.count, _BOUND_CONFIDENCE)
        return (
            f"a false-reject rate of {self.false_reject:.1%} on average, "
            f"and of at most {bound:.1%} with {_BOUND_CONFIDENCE:.0%} confidence"
        )
