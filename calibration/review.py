"""The review band: scores just above γ, which a person judges.

It lies above γ, so it takes parts from the passes and none from the rejects. The rate that γ
promises holds with the band as it does without.
"""

from bisect import bisect_left
from collections.abc import Sequence

from runtime.model.calibration import Threshold

from .errors import CalibrationError
from .sample.findings import Finding
from .sample.scored import Scored
from .statistics.conformal import count_needed, rank_for


def with_review(threshold: Threshold, rate: float | None) -> Threshold:
    """At most `rate` of good parts fall into the band, as surely as γ keeps its own promise.

    The share between two sorted scores that are j ranks apart is distributed as that below rank j.
    """
    if not rate:
        return threshold
    if not 0 < rate < 1:
        raise CalibrationError(f"expected a review rate from 0 to below 1, got {rate:g}")
    good, gamma = threshold.reference.log_density, threshold.gamma
    if not (ranks := rank_for(len(good), rate, threshold.confidence)):
        raise CalibrationError(
            f"a review band of {100 * rate:g}% needs {count_needed(rate, threshold.confidence)} "
            f"good parts, and there are {len(good)} that count; --review 0 sets none"
        )
    top = min(bisect_left(good, gamma) + (gamma in good) + ranks, len(good))
    return threshold.model_copy(update={"review": rate, "review_gamma": max(good[top - 1], gamma)})


def band_in_words(threshold: Threshold, defective: Sequence[Scored]) -> list[Finding]:
    if threshold.review is None:
        return []
    message = (
        f"scores from {threshold.gamma:.2f} up to {threshold.review_gamma:.2f} go to review: "
        f"at most {100 * threshold.review:.3g}% of good parts"
    )
    if missed := [frame for frame in defective if frame.passes(threshold.gamma)]:
        shown = sum(not frame.passes(threshold.pass_mark) for frame in missed)
        message += f", and {shown} of the {len(missed)} given defects that gamma misses"
    return [Finding(message)]
