"""The ways to choose γ."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from runtime.arrays import Floats
from runtime.schema import Record, validating
from runtime.verdicts import passes

from .errors import CalibrationError
from .statistics.conformal import (
    DEFAULT_RATE,
    FEWEST_GOOD,
    Rate,
    count_needed,
    rank_for,
    supported_rate,
)
from .statistics.default_rule import DefaultGamma
from .statistics.metrics import Sweep

_FOLDS = 5

Rates = tuple[Rate | None, Rate | None]  # false rejects and misses


@dataclass(frozen=True)
class Choice:
    gamma: float
    false_reject: float | None = None  # promised
    confidence: float | None = None
    note: str | None = None
    miss_rate: float | None = None  # promised


class Method(Record):
    name: ClassVar[str]
    # The rates whose own frames steer γ, and which are therefore cross-validated.
    steered_by: ClassVar[tuple[str, ...]] = ("false_rejects", "misses")

    def __init__(self, **values: Any) -> None:
        with validating(self.name, CalibrationError):
            super().__init__(**values)

    def choose(self, good: Floats, defective: Floats) -> Choice:
        raise NotImplementedError

    def check(self, good: int, defective: int) -> None:
        """Raise if so many frames cannot support this method."""
        if min(good, defective) < 2:
            raise CalibrationError(
                f"the {self.name} method needs at least 2 good and 2 defective parts "
                f"(--defective), and has {good} and {defective}"
            )

    def rates(self, good: Floats, defective: Floats) -> Rates:
        """False rejects and misses, each frame judged by a γ that the other folds chose."""
        random = np.random.default_rng(0)
        good, defective = random.permutation(good), random.permutation(defective)
        good_fold, bad_fold = np.arange(len(good)) % _FOLDS, np.arange(len(defective)) % _FOLDS
        others = ((good[good_fold != k], defective[bad_fold != k]) for k in range(_FOLDS))
        gammas = np.array([self.choose(*fold).gamma for fold in others])
        rejected, missed = ~passes(good, gammas[good_fold]), passes(defective, gammas[bad_fold])
        return Rate.among(rejected), Rate.among(missed)


def error_rates(good: Floats, defective: Floats, gamma: float) -> Rates:
    return Rate.among(~passes(good, gamma)), Rate.among(passes(defective, gamma))


def _require(count: int, what: str, rate: float, confidence: float | None) -> None:
    if rank_for(count, rate, confidence) < 1:
        sure = f" with {100 * confidence:g}% confidence" if confidence else ""
        raise CalibrationError(
            f"a rate of {100 * rate:g}%{sure} needs {count_needed(rate, confidence)} {what} "
            f"parts, and there are {count} that count"
        )


class FalseReject(Method):
    """At most `rate` of good parts are rejected: on average, or with probability `confidence`.

    With no rate it aims at 1%, or at the best that the frames support.
    """

    name = "conformal"
    steered_by = ("false_rejects",)
    rate: float | None = Field(default=None, gt=0, lt=1)
    confidence: float | None = Field(default=None, gt=0, lt=1)

    def check(self, good: int, defective: int) -> None:
        if self.rate is not None:
            _require(good, "good", self.rate, self.confidence)
        elif good < FEWEST_GOOD:
            raise CalibrationError(
                f"calibration needs at least {FEWEST_GOOD} good parts, and there are {good} that "
                "count"
            )

    def choose(self, good: Floats, defective: Floats) -> Choice:
        rate, note = self.rate or DEFAULT_RATE, None
        if not (rank := rank_for(len(good), rate, self.confidence)):
            rank, rate = 1, supported_rate(1, len(good), self.confidence)
            note = (
                f"{len(good)} good images support a false-reject rate of {rate:.1%} at best; "
                f"1% needs {count_needed(DEFAULT_RATE, self.confidence)}"
            )
        return Choice(float(np.sort(good)[rank - 1]), rate, self.confidence, note)

    def rates(self, good: Floats, defective: Floats) -> Rates:
        """Leave-one-out: without a frame at or below γ, γ would be the next score up."""
        gamma = self.choose(good, defective).gamma
        rejected = int((~passes(good, gamma)).sum())
        next_up = np.sort(good)[min(rejected + 1, len(good) - 1)]
        return Rate.among(~passes(good, next_up)), Rate.among(passes(defective, gamma))


class Default(FalseReject):
    """Export's rule, in which strays among the good frames do not set γ."""

    name = "default"
    rate: None = None
    confidence: None = None

    def choose(self, good: Floats, defective: Floats) -> Choice:
        rule = DefaultGamma.of(good)
        note = f"{len(good)} good images support {rule.rate_in_words}"
        return Choice(rule.gamma, rule.false_reject, note=note)


class MissRate(Method):
    """At most `rate` of defects like the given ones are missed, by the same order statistics."""

    name = "miss-rate"
    rate: float = Field(gt=0, lt=1)
    confidence: float | None = Field(default=None, gt=0, lt=1)

    def check(self, good: int, defective: int) -> None:
        super().check(good, defective)
        _require(defective, "defective", self.rate, self.confidence)

    def choose(self, good: Floats, defective: Floats) -> Choice:
        rank = max(1, rank_for(len(defective), self.rate, self.confidence))  # a fold has fewer
        gamma = np.nextafter(np.sort(defective)[-rank], np.inf)
        return Choice(float(gamma), miss_rate=self.rate, confidence=self.confidence)


class BestF1(Method):
    """The paper's rule, by exact search."""

    name = "best-f1"

    def choose(self, good: Floats, defective: Floats) -> Choice:
        sweep = Sweep.of(good, defective)
        return Choice(float(sweep.gammas[sweep.f1.argmax()]))


class LeastCost(Method):
    """`defect_rate` is the share of defective parts on the line; by default, their share here."""

    name = "least-cost"
    miss_cost: float = Field(gt=0)
    reject_cost: float = Field(gt=0)
    defect_rate: float | None = Field(default=None, gt=0, lt=1)

    def choose(self, good: Floats, defective: Floats) -> Choice:
        sweep = Sweep.of(good, defective)
        share = self.defect_rate or len(defective) / (len(good) + len(defective))
        cost = share * self.miss_cost * sweep.miss_rate
        cost += (1 - share) * self.reject_cost * sweep.false_reject_rate
        note = f"the cost assumes that {share:.1%} of parts are defective (--defect-rate)"
        return Choice(float(sweep.gammas[cost.argmin()]), note=note)


class Manual(Method):
    name = "manual"
    steered_by = ()
    gamma: float

    def check(self, good: int, defective: int) -> None:
        """It needs no frames."""

    def choose(self, good: Floats, defective: Floats) -> Choice:
        return Choice(self.gamma)

    def rates(self, good: Floats, defective: Floats) -> Rates:
        return error_rates(good, defective, self.gamma)
