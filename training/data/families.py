"""Families: the copies of one photo that people make by turning, flipping and relighting it."""

import math
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from runtime.arrays import Array

from .registration import difference
from .sketches import SIDE, detail, unit

_NEIGHBOURS = 24  # of each photo, that may be compared with it
_FREQUENCIES = 28  # cycles a side; a turn of a few degrees scrambles higher ones
_WINDOW = cv2.createHanningWindow((SIDE, SIDE), cv2.CV_32F)
_SAMPLES = 30  # pairs that show how much the photos of a set differ
_BEYOND_DOUBT = 0.08  # other parts in the same spot of a fixture differ by only a little more
_MOST = 0.18  # what JPEG leaves between copies of a smooth scene
_CLOSER = 0.6  # copies differ by less than this share of what different parts do
_ALIKE = 0.5  # correlation of signatures that different parts seldom reach
_TRIES = 3  # pairs that are compared between two families
_PATIENCE = 80  # pairs in a row that are no copies, after which less likely ones are not tried


def find_families(sketches: Sequence[Array], originals: Sequence[int]) -> list[int]:
    """For each photo, the index of the first of its family. Near copies follow their original."""
    distinct, places = np.unique(originals, return_inverse=True)
    firsts = _joined([sketches[index] for index in distinct])
    return [int(first) for first in distinct[firsts][places]]


def _joined(sketches: Sequence[Array]) -> Array:
    """Comparing a pair takes milliseconds, so only likely pairs are compared, while it pays."""
    families, misses, refused = np.arange(len(sketches)), 0, Counter[tuple[int, int]]()
    if len(sketches) < 2:
        return families
    neighbours, likeness = _neighbours(sketches)
    limit, lenient = _limits(
        sketches, neighbours[np.arange(len(sketches)), likeness.argmax(axis=1)]
    )
    for a, rank in zip(*np.unravel_index(np.argsort(-likeness, None), likeness.shape), strict=True):
        b = neighbours[a, rank]
        first, second = sorted((families[a], families[b]))
        if first == second or refused[first, second] == _TRIES:
            continue
        if difference(sketches[a], sketches[b]) < (
            lenient if likeness[a, rank] > _ALIKE else limit
        ):
            families[families == second], misses = first, 0
        elif (misses := misses + 1) < _PATIENCE:
            refused[first, second] += 1
        else:
            break
    return families


def _limits(sketches: Sequence[Array], nearest: Array) -> tuple[float, float]:
    """The difference below which two photos of this set are copies: for any pair, and for one
    whose signatures speak for it too."""
    random = np.random.default_rng(0)
    pairs = [random.choice(len(sketches), 2, replace=False) for _ in range(_SAMPLES)]
    # Low, for parts that look alike; yet of five parts' photos, a fifth of all pairs are copies.
    usual = float(np.quantile([difference(sketches[a], sketches[b]) for a, b in pairs], 0.35))
    closest = float(np.median([difference(sketches[a], sketches[nearest[a]]) for a, _ in pairs]))
    if closest > min(_CLOSER * usual, _MOST):  # copies are rare in this set, if there are any
        strict = min(_BEYOND_DOUBT, _CLOSER * usual / 2)
        return strict, strict
    between = max(math.sqrt(closest * usual), _BEYOND_DOUBT)
    halfway = (closest + usual) / 2
    limit = min(between, halfway, _MOST)
    return limit, min(2 * limit, halfway)


def _neighbours(sketches: Sequence[Array]) -> tuple[Array, Array]:
    """For each photo, the others with the nearest signatures, and how alike these are."""
    signatures = np.stack([_signature(sketch) for sketch in sketches])
    signatures = unit(signatures - signatures.mean(axis=0))
    count, nearest, likeness = min(_NEIGHBOURS, len(sketches) - 1), [], []
    for start in range(0, len(sketches), 256):
        alike = signatures[start : start + 256] @ signatures.T
        np.fill_diagonal(alike[:, start:], -np.inf)
        nearest.append(np.argpartition(alike, -count)[:, -count:].copy())
        likeness.append(np.take_along_axis(alike, nearest[-1], axis=1))
    return np.concatenate(nearest), np.concatenate(likeness)


def _signature(sketch: Array) -> Array:
    """The spectrum of the detail, which shifts, flips, quarter turns and gain leave alone."""
    fine = detail(sketch, 0.8, 2.5)
    evened = fine / np.sqrt(cv2.blur(fine**2, (11, 11)) + 0.1)
    spectrum, near = (
        cv2.dft(evened * _WINDOW, flags=cv2.DFT_COMPLEX_OUTPUT),
        np.arange(_FREQUENCIES),
    )
    folded = np.linalg.norm(spectrum[[near, -near], :_FREQUENCIES], axis=-1).sum(axis=0)
    signature = np.log(1 + folded + folded.T)[np.triu_indices(_FREQUENCIES)]
    return np.asarray(signature - signature.mean())
