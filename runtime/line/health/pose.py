"""Where a picture's content lies against a template, measured on thumbnails."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from ...arrays import Array, Floats

_SIDE, _SAMPLES = 96, 288  # pixels along the longer side: of a thumbnail, and that are read for it
_LEAST_MATCH = 0.7  # correlation; an empty belt, a hand or a fresh texture has less
_SAME = 0.05  # of the picture's mean; sensor noise averages out below this
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4)


def thumbnail(frame: Array) -> Floats:
    """Grey, with a mean of 1. It reads a sample of the pixels, so a large frame costs no more."""
    height, width = frame.shape[:2]
    size = [max(8, round(_SIDE * side / max(width, height))) for side in (width, height)]
    step = max(1, max(width, height) // _SAMPLES)
    some = np.atleast_3d(frame)[::step, ::step, :3]
    total = reduce(np.add, (plane.astype(np.float32) for plane in np.moveaxis(some, 2, 0)))
    grey = np.asarray(cv2.resize(total, size, interpolation=cv2.INTER_AREA), np.float32)
    return grey / (grey.mean() or 1)


def look_alike(one: Floats, other: Floats) -> bool:
    return bool(np.abs(one - other).max() < _SAME)


def pose_of(picture: Floats, template: Floats) -> Floats | None:
    """The centre's shift in thumbnail pixels, x and y, and the turn in degrees. None if unlike."""
    near = _fitted(picture, template, (0, 0))  # first, since a zip also fits a whole tooth away
    if near is not None:
        return near
    return _fitted(picture, template, cv2.phaseCorrelate(template, picture)[0])


def _fitted(picture: Floats, template: Floats, shift: Sequence[float]) -> Floats | None:
    warp = np.array([[1, 0, shift[0]], [0, 1, shift[1]]], np.float32)
    try:
        match, found = cv2.findTransformECC(template, picture, warp, cv2.MOTION_EUCLIDEAN, _STOP)
    except cv2.error:  # it did not converge
        return None
    centre = np.array(template.shape[::-1]) / 2
    turn = np.degrees(np.arctan2(found[1, 0], found[0, 0]))
    return np.append(found @ [*centre, 1] - centre, turn) if match >= _LEAST_MATCH else None
