"""How much two photos differ in their fine detail, once one is laid over the other."""

from contextlib import suppress

import cv2
import numpy as np

from runtime.arrays import Array

from .sketches import SIDE, detail

_SMALL = SIDE // 2
_WINDOW = cv2.createHanningWindow((_SMALL, _SMALL), cv2.CV_32F)
_MARGIN = SIDE // 8  # where a moved copy has been filled in
_BLOCKS = 6  # along a side
_FAINT = 0.5  # grey levels: such detail is lost to rounding and JPEG
_NEARLY = 0.9  # of the best fit: a symmetric part fits several ways round, its grain only one
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)


def difference(sketch: Array, other: Array) -> float:
    """From 0 for copies, in any flip or quarter turn, to about 1 for unrelated photos."""
    target, source = _outlines(sketch), _outlines(other)
    fits, shifts = zip(*(_best_shift(target, _oriented(source, w)) for w in range(8)), strict=True)
    ways = [way for way in range(8) if fits[way] >= _NEARLY * max(fits)]
    warps = {way: _refined(target, _oriented(source, way), shifts[way]) for way in ways}
    return min(_mismatch(sketch, _warped(_oriented(other, way), warps[way])) for way in ways)


def _mismatch(sketch: Array, laid_over: Array) -> float:
    """The worst quarter of the frame decides, each spot against its own contrast: a copy agrees
    everywhere, down to its grain, and another part only in the fixture and the outlines."""
    inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    a, b = (detail(picture, 0.8, 1.6)[inner] for picture in (sketch, laid_over))
    mismatch = (a - b) ** 2 / (cv2.blur(a**2 + b**2, (5, 5)) + _FAINT**2)
    blocks = cv2.resize(mismatch, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
    return float(np.sort(blocks, axis=None)[-blocks.size // 4 :].mean())


def _warped(sketch: Array, warp: Array) -> Array:
    """By a map that was fitted at half the size."""
    linear = warp[:, :2]
    full = np.column_stack([linear, 2 * warp[:, 2] + (1 - linear.sum(axis=1)) / 2])
    flags, picture = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, sketch.astype(np.float32)
    return cv2.warpAffine(picture, full, sketch.shape, flags=flags, borderMode=cv2.BORDER_REFLECT)


def _outlines(sketch: Array) -> Array:
    """At half the size, with faint detail counting nearly as much as strong edges."""
    fine = detail(cv2.resize(sketch, (_SMALL, _SMALL), interpolation=cv2.INTER_AREA), 0.7, 2)
    evened: Array = fine / np.sqrt(cv2.blur(fine**2, (7, 7)) + _FAINT**2)
    return evened


def _oriented(picture: Array, way: int) -> Array:
    """One of the eight flips and quarter turns."""
    return np.ascontiguousarray(np.rot90(picture.T if way >= 4 else picture, way))


def _best_shift(target: Array, source: Array) -> tuple[float, Array]:
    """The correlation, and the pixels across and down, where `source` shows `target`."""
    product = cv2.mulSpectrums(cv2.dft(source * _WINDOW), cv2.dft(target * _WINDOW), 0, conjB=True)
    _, fit, _, place = cv2.minMaxLoc(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT))
    return abs(fit), (np.array(place) + _SMALL // 2) % _SMALL - _SMALL // 2


def _refined(target: Array, source: Array, shift: Array) -> Array:
    """The affine map from `target` into `source`, fitted away from the edges."""
    edge = _MARGIN // 2
    warp: Array = np.column_stack([np.eye(2), shift + edge]).astype(np.float32)
    inner = target[edge:-edge, edge:-edge]
    whole = np.ones(source.shape, np.uint8)
    with suppress(cv2.error):  # unrelated pictures do not converge
        _, warp = cv2.findTransformECC(
            inner, source, warp.copy(), cv2.MOTION_AFFINE, _STEPS, whole, 1
        )
    warp[:, 2] -= edge * warp[:, :2].sum(axis=1)
    return warp
