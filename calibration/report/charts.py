"""The two charts, in shares of their plots' width and height."""

import math
from dataclasses import dataclass

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.outliers import spread

from ..assessment import Assessment
from ..sample.scored import scores_of
from ..statistics.metrics import Sweep

_BINS = 32
_REACH = 16  # robust deviations from the usual score, beyond which scores share one bar
_FEWEST_FOR_SPREAD = 5
_LABEL_WIDTH, _LABEL_HEIGHT = 0.3, 0.1
_AXIS_ENDS = np.array([0.2, 0.4, 0.6, 1])


@dataclass(frozen=True)
class Histogram:
    low: float
    high: float
    counts: dict[str, list[int]]  # by label; the first and the last are of all beyond the ends
    below: float | None  # the nearest score beyond each end
    above: float | None

    @classmethod
    def of(cls, assessment: Assessment) -> "Histogram | None":
        sets = {label: scores_of(frames) for label, frames in assessment.frames.items() if frames}
        if not sets:
            return None
        edges = _edges(_ordinary(sets, assessment.gamma), assessment.gamma)
        bins = {label: np.searchsorted(edges, each, side="right") for label, each in sets.items()}
        counts = {k: np.bincount(v, minlength=len(edges) + 1).tolist() for k, v in bins.items()}
        low, high, scores = edges[0], edges[-1], np.concatenate([*sets.values()])
        below, above = scores[scores < low], scores[scores >= high]
        return cls(low, high, counts, max(below, default=None), min(above, default=None))

    def place(self, score: float) -> float:
        return min(max((score - self.low) / (self.high - self.low), 0), 1)

    @property
    def ticks(self) -> list[float]:
        """Three to seven round scores."""
        span = self.high - self.low
        power = 10.0 ** math.floor(math.log10(span / 7))
        step = next(power * each for each in (1, 2, 5, 10) if span / (power * each) <= 7)
        first, last = math.ceil(self.low / step), math.floor(self.high / step)
        return [step * count for count in range(first, last + 1)]


def _ordinary(sets: dict[str, Floats], gamma: float) -> Floats:
    """The scores, and γ, without the extreme ones that would squeeze all others into one bar."""
    scores = np.concatenate([*sets.values(), [gamma]])
    usual = sets["good"] if len(sets.get("good", ())) >= _FEWEST_FOR_SPREAD else scores
    middle = np.quantile(usual, 0.5, method="higher")
    return np.asarray(scores[np.abs(scores - middle) <= _REACH * spread(usual)])


def _edges(scores: Floats, gamma: float) -> Floats:
    """γ is one of them if it is near, so that no bar holds parts from both of its sides."""
    low, high = scores.min(), scores.max()
    width = max((high - low) / _BINS, 1e-3, 1e-9 * abs(high))
    start = gamma if low <= gamma <= high else low
    first, last = math.floor((low - start) / width - 0.5), math.ceil((high - start) / width + 0.5)
    return np.asarray(start + width * np.arange(first, last + 1))


@dataclass(frozen=True)
class Mark:
    gamma: float
    x: float
    y: float
    current: bool

    def crowds(self, other: "Mark") -> bool:
        return abs(self.x - other.x) < _LABEL_WIDTH and abs(self.y - other.y) < _LABEL_HEIGHT


@dataclass(frozen=True)
class Curve:
    """Misses against false rejects, where the table's values of γ lie, with those marked on it."""

    ends: Floats  # the rates at the ends of the two axes
    points: list[tuple[float, float]]
    marks: list[Mark]

    @classmethod
    def of(cls, assessment: Assessment) -> "Curve | None":
        rates = {
            row: np.array([row.false_rejects.rate, row.misses.rate])
            for row in assessment.trade_offs
            if row.false_rejects and row.misses
        }
        if not rates:
            return None
        ends = _AXIS_ENDS[np.searchsorted(_AXIS_ENDS, np.max([*rates.values()], axis=0))]
        sweep = Sweep.of(scores_of(assessment.good), scores_of(assessment.defective))
        points = (np.stack([sweep.false_reject_rate, sweep.miss_rate], axis=1) / ends).round(3)
        marks = [
            Mark(r.gamma, at[0] / ends[0], at[1] / ends[1], r.current) for r, at in rates.items()
        ]
        return cls(ends, list(dict.fromkeys(map(tuple, points.tolist()))), _uncrowded(marks))


def _uncrowded(marks: list[Mark]) -> list[Mark]:
    """The current γ, and those others whose labels find room."""
    kept: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: not mark.current):
        if not any(map(mark.crowds, kept)):
            kept.append(mark)
    return kept
