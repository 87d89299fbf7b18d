"""A γ that would let defects through is stored only by force."""

from collections.abc import Sequence

import numpy as np

from runtime.scoring.outliers import spread

from ..errors import CalibrationError
from ..methods import Method
from .findings import Finding, naming
from .guards import far_below
from .scored import Scored, scores_of

# Robust deviations by which outliers must lower γ. The lowest of many good frames is often far
# from the median too, but then others lie close above it.
_DRAGGED = 2


def resting_on_outliers(
    method: Method, gamma: float, good: Sequence[Scored], defective: Sequence[Scored]
) -> list[Finding]:
    """γ passes far outliers, and without them the same method would set it much higher."""
    far = far_below(good)
    if not (passed := [frame.source for frame in far if frame.passes(gamma)]):
        return []
    scores = scores_of(good)
    without = method.choose(np.sort(scores)[len(far) :], scores_of(defective)).gamma
    if without - gamma < _DRAGGED * spread(scores):
        return []
    return naming(
        f"gamma {gamma:.2f} rests on {{}} of the good frames, far below the rest, and would be "
        f"{without:.2f} without them; take out any that are defective, or name no method and "
        "no rate, so that they cannot set gamma",
        passed,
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
        raise CalibrationError(f"{causes}. Nothing was changed; --force takes this gamma anyway")
