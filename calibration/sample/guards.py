"""Guards against a γ whose stated rate would be false."""

from collections.abc import Sequence

import numpy as np

from runtime import FrameError, Scorer
from runtime.model.calibration import Calibration
from runtime.scoring.outliers import FAR, deviations_below, spread

from ..errors import CalibrationError
from .findings import Finding, naming
from .scored import Scored, scores_of

_FEWEST_FOR_SPREAD = 5
_SHIFTED = 3  # robust deviations between the site's median and the training one


def check_gates(scorer: Scorer, good: Sequence[Scored], gamma: float) -> None:
    """A frame that the new γ passes and the gates refuse would be an error on the line."""
    for frame in good:
        result, passes = frame.result, frame.passes(gamma)
        try:
            scorer.design.gates.check(result.brightness, result.sharpness, passes=passes)
        except FrameError as error:
            cure = "remove it or, if the site's frames are like this, retrain on them"
            raise CalibrationError(f"{result.source}: {error}; {cure}") from None


def far_below(good: Sequence[Scored], deviations: float = FAR) -> list[Scored]:
    """The outliers, worst first."""
    if len(good) < _FEWEST_FOR_SPREAD:
        return []
    below = deviations_below(scores_of(good))
    return [good[index] for index in np.argsort(-below) if below[index] >= deviations]


def doubts(scorer: Scorer, good: Sequence[Scored], defective: Sequence[Scored]) -> list[Finding]:
    """What a person should look at. None of it is left out."""
    bad = {frame.digest for frame in defective}
    both = [frame.source for frame in good if frame.digest in bad]
    far = [frame.source for frame in far_below(good)]
    return [
        *naming("{} are both good and defective", both),
        *naming("{} good frames score far below the rest; check that they are good", far),
        *_shift(scorer, good),
    ]


def _shift(scorer: Scorer, good: Sequence[Scored]) -> list[Finding]:
    calibration = Calibration.read(scorer.folder, scorer.model_id)
    exported = calibration.history[0] if calibration.history else calibration.current
    trained = np.array(exported.reference.log_density)
    if len(trained) < 2 or len(good) < _FEWEST_FOR_SPREAD:
        return []
    scores = scores_of(good)
    width = spread(trained) if len(trained) >= 10 else max(spread(trained), spread(scores))
    if (distance := (np.median(trained) - np.median(scores)) / width) < _SHIFTED:
        return []
    return [
        Finding(
            f"the good frames as a whole score {distance:.1f} deviations below the training ones: "
            "a lower gamma hides defects, so retraining on this site's frames is the better cure"
        )
    ]
