"""Whether photos differ from the site's in colour, and how that is undone."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from runtime.arrays import Array, Floats
from runtime.inputs.resizing import WHITE
from runtime.scoring.lessons.matrix import Matrix
from runtime.scoring.lessons.tints import Tint, colours_of, shares, tint_of

from ..example import Example, spaced
from .gates import boundary

_TRIED = 3  # photos, which pass the networks once for each way to undo the tint
_STEADYING = 0.1  # of the median block's variance is added to each
_LEAST_BENEFIT = 0.01  # of the residuals' length
_MOST_GAIN = 2  # beyond which a channel has too little left of the picture


def find_tint(
    photos: Sequence[Example], site: Sequence[Example], known: Sequence[Tint]
) -> Tint | None:
    """The correction after which the model rebuilds them best, if that is clearly better."""
    plain = [each for each in site if not tint_of(each.samples, known)] or site
    if not (candidates := _candidates(photos, plain)):
        return None
    tried = spaced(photos, _TRIED)
    now = np.mean([_misfit(each.without(tint_of(each.samples, known))) for each in tried])
    misfits = {tint: np.mean([_misfit(p.without(tint)) for p in tried]) for tint in candidates}
    best = min(misfits, key=misfits.__getitem__)
    return best if misfits[best] < now - _LEAST_BENEFIT else None


def _misfit(photo: Example) -> float:
    """Of all cells, so that a logo counts little."""
    return float(np.log(photo.residuals[1] + 1e-12).mean())


def _candidates(photos: Sequence[Example], site: Sequence[Example]) -> list[Tint]:
    own, usual = _measured(colours_of, photos), _measured(colours_of, site)
    variances = (own.var(axis=0) + usual.var(axis=0)).sum(axis=1, keepdims=True)
    trust = 1 / np.sqrt(variances + _STEADYING * np.median(variances) + 1e-6)  # in each block
    own_rows, usual_rows = ((each * trust).reshape(len(each), -1) for each in (own, usual))
    if not (gate := boundary(own_rows, usual_rows, 1 / 2)):
        return []
    colours, weights = np.median(own, axis=0), gate[0].reshape(-1, 3) * trust
    bar = gate[1] - (weights * colours).sum()
    tint = partial(Tint, colours=Matrix.of(colours), weights=Matrix.of(weights), bar=bar)
    due, found = ((np.median(each, axis=0) * trust**2).sum(axis=0) for each in (usual, own))
    return [
        tint(gains=gains.tolist(), offsets=offsets.tolist())
        for gains, offsets in ((due / found, np.zeros(3)), *_further_ways(photos, site))
        if np.abs(np.log(gains)).max() < np.log(_MOST_GAIN)
    ]


def _further_ways(
    photos: Sequence[Example], site: Sequence[Example]
) -> Iterator[tuple[Floats, Floats]]:
    """Gains and offsets: from the darker pixels, and for a background that has not changed."""

    def medians(measure: Callable[[Array], Floats]) -> list[Floats]:
        return [np.median(_measured(measure, each), axis=0) for each in (site, photos)]

    yield np.divide(*medians(_dark_colour_of)), np.zeros(3)
    gains = np.divide(*medians(lambda image: shares(image.std(axis=(0, 1)))))
    due, found = medians(lambda image: image.mean(axis=(0, 1)) / WHITE + 1e-6)
    yield gains, due * found.sum() / due.sum() - gains * found


def _dark_colour_of(image: Array) -> Floats:
    """The colour of the darker half of the pixels, which a white background does not clip."""
    pixels = image.reshape(-1, 3)
    light = pixels.sum(axis=1)
    return shares(pixels[light <= np.median(light)].mean(axis=0))


def _measured(measure: Callable[[Array], Floats], photos: Sequence[Example]) -> Floats:
    return np.array([measure(each.samples) for each in photos])
