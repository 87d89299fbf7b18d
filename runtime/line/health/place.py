"""Where parts lay at calibration, kept without their picture.

A place is 128 sums of the parts' mean thumbnail, each with other random signs. That is too little
to show them, and enough to find a shift and a turn. Places are stored, so this recipe and that of
a thumbnail are part of the format.
"""

import hashlib
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.linalg import lstsq, norm

from ...arrays import Floats
from ...model.calibration import PLACE_SUMS

_FEWEST_PHOTOS = 20
_SHIFTS, _NUDGE = range(-18, 19, 6), 0.5  # in thumbnail pixels; a nudge also in degrees
_FITTING_STEPS = 10
_MOST_LEFT = 0.7  # of the misfit; a change of light leaves more, and so does a zip a tooth away


def place_of(thumbnails: Sequence[Floats]) -> tuple[float, ...] | None:
    """None if they are few, or differ in shape."""
    if len(thumbnails) < _FEWEST_PHOTOS or len({each.shape for each in thumbnails}) > 1:
        return None
    mean = np.mean(thumbnails, axis=0)
    return tuple(round(float(total), 2) for total in _sums(mean, _signs(mean.size)))


def pose_since(place: Sequence[float], thumbnails: Sequence[Floats]) -> Floats | None:
    """Of their mean, as `pose_of` gives it. None unless a move explains most of what differs."""
    mean = np.mean(thumbnails, axis=0)
    signs = _signs(mean.size)

    def misfit(pose: Floats) -> Floats:
        return _unit(_sums(_put_back(mean, pose), signs)) - _unit(np.array(place))

    shifts = (np.array([x, y, 0]) for x in _SHIFTS for y in _SHIFTS)
    best: Floats = np.zeros(3)
    for start in best, min(shifts, key=lambda shift: norm(misfit(shift))):
        if norm(misfit(pose := _fitted(misfit, start))) < _MOST_LEFT * norm(misfit(best)):
            best = pose
    return best if best.any() else None


def _fitted(misfit: Callable[[Floats], Floats], pose: Floats) -> Floats:
    """By Gauss-Newton steps."""
    for _ in range(_FITTING_STEPS):
        left = misfit(pose)
        slopes = [(misfit(pose + step) - left) / _NUDGE for step in _NUDGE * np.eye(3)]
        pose = pose - lstsq(np.transpose(slopes), left)[0]
    return pose


def _unit(sums: Floats) -> Floats:
    """So that the contrast plays no part."""
    return sums / (norm(sums) or 1)


def _signs(pixels: int) -> Floats:
    """From a hash, which unlike NumPy's generators is the same in every version."""
    noise = np.frombuffer(hashlib.shake_128(b"gpnd place").digest(PLACE_SUMS * pixels), np.uint8)
    return np.where(noise < 128, np.float32(-1), np.float32(1)).reshape(PLACE_SUMS, pixels)


def _sums(picture: Floats, signs: Floats) -> Floats:
    return np.asarray(signs @ (picture - picture.mean()).ravel())


def _put_back(picture: Floats, pose: Floats) -> Floats:
    height, width = picture.shape
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), -pose[2], 1)
    warp[:, 2] += pose[:2]
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    back = cv2.warpAffine(picture, warp, (width, height), flags=flags, borderMode=border)
    return np.asarray(back, np.float32)
