"""A γ that would let defects through is stored only by force."""

from collections.abc import Sequence

import numpy as np

from ..errors import CalibrationError
from ..methods import Method
from .findings import Finding, naming
from .guards import far_below
from .scored import Scored, scores_of

# Good scores have a long tail, whose gaps widen with the distance from the median. So an outlier
# counts only if it is gross, and is also much farther out than any frame that is not.
_GROSS = 8  # robust deviations
_TIMES_AS_FAR = 2


def resting_on_outliers(
    method: Method, gamma: float, good: Sequence[Scored], defective: Sequence[Scored]
) -> list[Finding]:
    """γ passes gross outliers, and without them the same method would set it higher."""
    far, scores = far_below(good, _GROSS), scores_of(good)
    if not (passed := [frame for frame in far if frame.passes(gamma)]):
        return []
    rest, median = np.sort(scores)[len(far) :], np.median(scores)
    stands_apart = median - scores_of(passed).min() >= _TIMES_AS_FAR * (median - rest[0])
    without = method.choose(rest, scores_of(defective)).gamma
    if not (stands_apart and without > gamma):
        return []
    return naming(
        f"gamma {gamma:.2f} rests on {{}} of the good frames, far below the rest, and would be "
        f"{without:.2f} without them; take out any that are defective, or name no method and "
        "no rate, so that they cannot set gamma",
        [frame.source for frame in passed],
    )


def passing_known_defects(
    gamma: float, current: float, defective: Sequence[Scored]
) -> list[Finding]:
    caught = [frame for frame in defective if not frame.passes(current)]
    freed = [frame.source for frame in caught if frame.passes(gamma)]
    if 2 * len(freed) <= len(caught):
        return []
    return naming(
        f"gamma {gamma:.2f} passes {{}} of the {len(caught)} given defects that the current gamma "
        f"{current:.2f} rejects; look for defective parts among the good ones, allow more false "
        "rejects with --false-reject, or retrain on this site's frames",
        freed,
    )


def refuse(objections: Sequence[Finding]) -> None:
    if objections:
        causes = ". ".join(map(str, objections))
        raise CalibrationError(f"{causes}. Nothing was changed; --force stores it anyway")
