"""The rates that a threshold promises, and whether a measured rate keeps them."""

from dataclasses import dataclass

from runtime.model.calibration import Threshold

from .conformal import Rate

_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Promise:
    key: str  # of the rate that measures it
    rate: float
    confidence: float | None
    label: str  # of the parts that it is about
    fate: str
    rests_on: int  # parts

    def __str__(self) -> str:
        sure = f"with {100 * self.confidence:g}% confidence" if self.confidence else "on average"
        return f"at most {100 * self.rate:.3g}% of {self.label} parts {self.fate}, {sure}"

    def breach(self, measured: Rate | None, own_parts: bool) -> "Breach | None":
        """On γ's own n parts, a promise of k / (n + 1) shows as k of n, which is no breach."""
        if not measured or measured.errors / (measured.count + own_parts) <= self.rate * _ROUNDING:
            return None
        return Breach(self, measured)


@dataclass(frozen=True)
class Breach:
    """A measured rate above its promise."""

    promise: Promise
    measured: Rate

    @property
    def may_be_chance(self) -> bool:
        return self.measured.low <= self.promise.rate

    def __str__(self) -> str:
        promise, measured = self.promise, self.measured
        weight = (
            "that may be chance, and more parts would tell"
            if self.may_be_chance
            else "chance is unlikely to explain that"
        )
        return (
            f"{measured.errors} of {measured.count} {promise.label} parts {promise.fate}, "
            f"which is above the promised {100 * promise.rate:.3g}%: {weight}"
        )


def promises_of(threshold: Threshold) -> list[Promise]:
    good, defective = ("good", threshold.good_count), ("defective", threshold.defective_count)
    banded = len(threshold.reference.log_density)  # a γ set by hand keeps the earlier ones
    stated = [
        ("false_rejects", threshold.false_reject, "are rejected", good),
        ("misses", threshold.miss_rate, "are missed", defective),
        ("good_reviews", threshold.review, "go to review", ("good", banded)),
    ]
    return [
        Promise(key, rate, threshold.confidence, label, fate, count)
        for key, rate, fate, (label, count) in stated
        if rate is not None
    ]
