"""Whether photos show a variant of the product, and how its frames are told from the others."""

from collections.abc import Sequence

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.lessons.matrix import Matrix, unit
from runtime.scoring.lessons.signatures import WHOLE, WORST
from runtime.scoring.lessons.variants import Gate
from runtime.scoring.outliers import spread

from ..example import Example

_APART = 5  # spreads of the other good photos
_WAY = {WHOLE: 1 / 2, WORST: 1 / 3}  # from those to the variant, whose worst cells vary more


def find_gate(photos: Sequence[Example], others: Sequence[Example]) -> Gate | None:
    """By the whole frame, as for a tint, or else by its worst cells, as for a stamp."""
    own, rest = (np.array([each.signature for each in group]) for group in (photos, others))
    return _gate(own, rest, WHOLE) or _gate(own, rest, WORST)


def _gate(own: Floats, rest: Floats, row: int) -> Gate | None:
    if not (found := boundary(own[:, row], rest[:, row], _WAY[row])):
        return None
    weights = np.zeros_like(own[0])
    weights[row], bar = found
    return Gate(weights=Matrix.of(weights), bar=bar)


def boundary(own: Floats, rest: Floats, share: float) -> tuple[Floats, float] | None:
    """A direction and a bar, this share of the way from the rest to `own`, if they lie apart.

    Each photo is measured along the direction that the others give.
    """
    centre = np.median(rest, axis=0)
    offsets = own - centre
    direction = unit(offsets.sum(axis=0))
    without = unit(offsets.sum(axis=0) - offsets) if len(own) > 1 else direction
    far = np.median(np.vecdot(offsets, without))
    usual = (rest - centre) @ direction
    if (way := far - np.median(usual)) < _APART * spread(usual):
        return None
    return direction, float(centre @ direction + np.median(usual) + share * way)
