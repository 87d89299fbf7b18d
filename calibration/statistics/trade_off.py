"""A few values of γ, and the errors that each would make on the same frames."""

from dataclasses import dataclass

import numpy as np

from runtime.arrays import Floats
from runtime.verdicts import passes

from .conformal import Rate

_SHARES = 0, 0.01, 0.02, 0.05, 0.1, 0.2
_HUNDREDTHS = 100  # γ is printed with two decimals, and is counted as it is printed


@dataclass(frozen=True)
class TradeOff:
    gamma: float
    false_rejects: Rate | None
    misses: Rate | None
    current: bool


def trade_offs(good: Floats, defective: Floats, current: float) -> list[TradeOff]:
    """From lenient to strict. Of values that make the same errors, one stands for all."""
    rows: dict[tuple[Rate | None, Rate | None], TradeOff] = {}
    for gamma in [current, *_candidates(good, defective)] if len(good) + len(defective) else []:
        errors = Rate.among(~passes(good, gamma)), Rate.among(passes(defective, gamma))
        rows.setdefault(errors, TradeOff(gamma, *errors, current=gamma == current))
    return sorted(rows.values(), key=lambda row: row.gamma)


def _candidates(good: Floats, defective: Floats) -> list[float]:
    """The highest γ for each share of false rejects, and the lowest that misses nothing.

    With no good frames, they are the lowest γ for each share of misses.
    """
    at_or_below = np.floor(_at_shares(np.sort(good)) * _HUNDREDTHS)
    above = np.floor(_at_shares(np.sort(defective)[::-1]) * _HUNDREDTHS) + 1
    steps = np.concatenate([at_or_below, above[:1] if len(good) else above])
    return [float(step / _HUNDREDTHS) for step in steps]


def _at_shares(scores: Floats) -> Floats:
    return scores[[int(share * len(scores)) for share in _SHARES]] if len(scores) else scores
