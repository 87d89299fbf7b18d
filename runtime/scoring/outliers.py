"""Scores that lie far below the rest, by measures that a few defective frames cannot move."""

import numpy as np

from ..arrays import Floats

FAR = 3.5  # robust deviations
_LOW_QUANTILE, _ITS_DEVIATIONS = 0.15, 1.036  # of a Gaussian


def spread(scores: Floats) -> float:
    """A standard deviation, measured on the low side: good scores have their long tail there."""
    low = np.quantile(scores, _LOW_QUANTILE, method="higher")
    median = np.median(scores)
    widths = (median - low) / _ITS_DEVIATIONS, 1.4826 * np.median(np.abs(scores - median))
    return float(max(*widths, 1e-9))


def deviations_below(scores: Floats, others: Floats | None = None) -> Floats:
    """Each score's distance below the median. `others` steady the spread of a small sample."""
    width = spread(scores) if others is None else max(spread(scores), spread(others))
    return np.asarray((np.median(scores) - scores) / width)
