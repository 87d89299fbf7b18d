"""γ by order statistics (split conformal), and binomial intervals.

With γ at the k-th lowest of n good scores, the false-reject rate is Beta(k, n + 1 − k), whatever
the scores' distribution. Ties only lower it, because a score equal to γ passes.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

from scipy.special import betaincinv

from runtime.arrays import Array

DEFAULT_RATE = 0.01
FEWEST_GOOD = 19  # which support 5%
_ROUNDING = 1 + 1e-12


def supported_rate(rank: int, count: int, confidence: float | None = None) -> float:
    """The false-reject rate of γ at `rank`: its mean, or a bound that holds with `confidence`."""
    if confidence is None:
        return rank / (count + 1)
    return float(betaincinv(rank, count + 1 - rank, confidence))


def rank_for(count: int, rate: float, confidence: float | None = None) -> int:
    """The highest rank, from 1, that keeps the promise; 0 if none does."""

    def breaks(rank: int) -> bool:
        return supported_rate(rank, count, confidence) > rate * _ROUNDING

    return bisect_left(range(1, count + 1), True, key=breaks)


def count_needed(rate: float, confidence: float | None = None) -> int:
    """The fewest good frames that can support `rate`."""
    exact = 1 / rate - 1 if confidence is None else math.log1p(-confidence) / math.log1p(-rate)
    return max(1, math.ceil(exact / _ROUNDING))


@dataclass(frozen=True)
class Rate:
    """`errors` among `count`, with its exact (Clopper-Pearson) 95% interval."""

    errors: int
    count: int
    rate: float
    low: float
    high: float

    @classmethod
    def of(cls, errors: int, count: int) -> "Rate":
        low = betaincinv(errors, count - errors + 1, 0.025) if errors else 0
        high = betaincinv(errors + 1, count - errors, 0.975) if errors < count else 1
        return cls(int(errors), int(count), float(errors / count), float(low), float(high))

    @classmethod
    def among(cls, wrong: Array) -> "Rate | None":
        """From one flag for each frame; None if there are no frames."""
        return cls.of(int(wrong.sum()), len(wrong)) if len(wrong) else None

    def __str__(self) -> str:
        interval = f"95% interval {self.low:.1%} to {self.high:.1%}"
        return f"{self.errors} of {self.count}, {self.rate:.1%} ({interval})"
