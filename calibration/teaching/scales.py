"""Putting a variant's scores on the scale of the other good parts, so that one γ serves both."""

from collections.abc import Sequence

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.lessons.variants import Scale
from runtime.scoring.outliers import spread

Parts = dict[str, float]

_MOST_CREDIT = 2  # spreads
_LOW_SHARE = 0.05
_ITS_DEVIATIONS = 1.85  # for that share; a Gaussian has 1.6, but scores have a long tail
_FARTHEST = 2.5  # spreads; one odd photo must not widen what passes
_PRIOR_WEIGHT = 5  # in photos
_GAINS = 0.25, 3  # a variant that scatters even more is rejected more often, and hides nothing


def as_columns(photos: Sequence[Parts], names: Sequence[str]) -> Floats:
    """(photos, names)."""
    return np.array([[each[name] for name in names] for each in photos])


def fit_scales(held_out: Sequence[Parts], site: Sequence[Parts]) -> dict[str, Scale]:
    """The variant's mean score goes to the site's middle one, and its low ones to the site's.

    Before that, a further part that scatters more than it does at the site is turned down to match.
    """
    names = list(held_out[0])
    own, usual = as_columns(held_out, names), as_columns(site, names)
    widths = np.array([spread(part) for part in usual.T])
    gains = np.minimum(widths / _scatter(own, widths), 1)
    gains[0] = 1
    totals = own @ gains
    drawn_in = np.maximum(totals, np.median(totals) - _FARTHEST * spread(totals))
    gains *= (common := _common_gain(drawn_in, usual.sum(axis=1)))
    centres = np.median(usual, axis=0)
    offsets = centres - gains * np.median(own, axis=0)
    offsets[0] += np.median(usual.sum(axis=1)) - offsets.sum() - common * drawn_in.mean()
    limits = [None, *(centres + _MOST_CREDIT * np.maximum(widths, gains * own.std(axis=0)))[1:]]
    return {
        name: Scale(gain=gain, offset=offset, most=most)
        for name, gain, offset, most in zip(names, gains, offsets, limits, strict=True)
    }


def _common_gain(own: Floats, usual: Floats) -> float:
    reach = np.median(usual) - np.sort(usual)[int(_LOW_SHARE * len(usual))]
    return float(np.clip(reach / (_ITS_DEVIATIONS * _scatter(own, spread(usual))), *_GAINS))


def _scatter(values: Floats, prior: Floats | float) -> Floats:
    """Of the next value about the mean of these. The `prior` decides where there are few."""
    squares = np.square(values - values.mean(axis=0)).sum(axis=0) + _PRIOR_WEIGHT * prior**2
    count = len(values)
    return np.asarray(np.sqrt(squares / (count - 1 + _PRIOR_WEIGHT) * (1 + 1 / count)))
