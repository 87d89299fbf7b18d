"""Measures of how well scores separate good frames from defective ones. Higher is more normal."""

from dataclasses import dataclass

import numpy as np

from runtime.arrays import Array, Floats
from runtime.verdicts import passes


@dataclass(frozen=True)
class Sweep:
    """The errors at every γ that makes a difference, from passing all to rejecting all."""

    gammas: Floats
    false_rejects: Array
    misses: Array

    @classmethod
    def of(cls, good: Floats, defective: Floats) -> "Sweep":
        """Each γ lies midway between two scores, as far as can be from changing a verdict."""
        scores = np.unique(np.concatenate([good, defective]).astype(np.float64))
        middles = np.maximum((scores[1:] + scores[:-1]) / 2, np.nextafter(scores[:-1], np.inf))
        gammas = np.concatenate([scores[:1], middles, [np.nextafter(scores[-1], np.inf)]])
        caught = np.searchsorted(np.sort(defective), gammas)
        return cls(gammas, np.searchsorted(np.sort(good), gammas), len(defective) - caught)

    @property
    def false_reject_rate(self) -> Floats:
        return np.asarray(self.false_rejects / self.false_rejects[-1])

    @property
    def miss_rate(self) -> Floats:
        return np.asarray(self.misses / self.misses[0])

    @property
    def auroc(self) -> float:
        return float(np.trapezoid(1 - self.miss_rate, self.false_reject_rate))

    @property
    def f1(self) -> Floats:
        return f1_score(self.false_rejects[-1], self.false_rejects, self.misses)


def f1_score(good_count: int, false_rejects: Array | int, misses: Array | int) -> Floats:
    """As in the paper, good frames are the positives."""
    passed = good_count - false_rejects
    return np.asarray(2 * passed / (2 * passed + false_rejects + misses))


def _average_precision(true: Array, false: Array) -> float:
    """From counts of true and false positives that rise from zero."""
    precision = true[1:] / (true[1:] + false[1:])
    return float(np.diff(true) @ precision / true[-1])


@dataclass(frozen=True)
class Measures:
    """The paper's, with good frames as the positives but for `aupr_out`."""

    auroc: float
    f1: float  # at the γ in use
    fpr_at_95_tpr: float  # missed defects at a 5% false-reject rate
    detection_error: float  # the mean of both error rates there
    aupr_in: float
    aupr_out: float

    @classmethod
    def of(cls, good: Floats, defective: Floats, gamma: float) -> "Measures":
        sweep = Sweep.of(good, defective)
        at_95 = np.flatnonzero(sweep.false_reject_rate <= 0.05)[-1]
        false_rejects, misses = (~passes(good, gamma)).sum(), passes(defective, gamma).sum()
        return cls(
            auroc=sweep.auroc,
            f1=float(f1_score(len(good), false_rejects, misses)),
            fpr_at_95_tpr=float(sweep.miss_rate[at_95]),
            detection_error=float(sweep.false_reject_rate[at_95] + sweep.miss_rate[at_95]) / 2,
            aupr_in=_average_precision((len(good) - sweep.false_rejects)[::-1], sweep.misses[::-1]),
            aupr_out=_average_precision(len(defective) - sweep.misses, sweep.false_rejects),
        )
