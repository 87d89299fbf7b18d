"""How much the parts move and turn from photo to photo."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from runtime.arrays import Array

from .sketches import detail, unit

_PHOTOS = 40  # compared, at most
_SIDE = 64
_STEP = 5  # degrees
_ANGLES = range(0, 360, _STEP)
_CLEARLY = 0.6  # a pose counts if it leaves at most this share of the misfit without it
_UNAVOIDABLE = 0.05  # misfit of equal parts, which the steps of the search leave
_USUAL = 0.75  # the share of the photos that decides; the others may be strays
_ANY_WAY_ROUND = 45  # degrees: nothing guides parts that turn further

log = logging.getLogger("gpnd")


@dataclass(frozen=True)
class Motion:
    """Half the range of the poses."""

    shift: float = 0  # share of a side
    rotation: float = 0  # degrees


SLIGHT = Motion(shift=0.04, rotation=4)  # even parts in a fixture meet a camera that was bumped


def find_motion(sketches: Sequence[Array], aspect: float) -> Motion:
    """From the poses of the photos against the most typical one. `aspect` is width by height."""
    size = np.maximum(2, np.round(_SIDE * np.minimum(1, [aspect, 1 / aspect]))).astype(int)
    chosen = sketches[:: math.ceil(len(sketches) / _PHOTOS)]
    shapes = np.stack([_shape(sketch, *size) for sketch in chosen])
    flat = shapes.reshape(len(shapes), -1)
    typical = shapes[np.median(flat @ flat.T, axis=1).argmax()]
    turned = fft.rfft2(np.stack([_turned(typical, angle) for angle in _ANGLES])).conj()
    poses = np.array([_pose(fft.irfft2(fft.rfft2(shape) * turned)) for shape in shapes])
    angles, shifts = poses[:, 0], poses[:, 1:] / size
    apart = np.abs(_signed(angles[:, None] - angles, 360))
    rotation = _half_range(apart[apart.sum(axis=1).argmin()])
    shift = max(map(_half_range, np.abs(shifts - np.median(shifts, axis=0)).T))
    rotation = 180 if rotation > _ANY_WAY_ROUND else round(rotation, 1)
    return Motion(round(min(shift, 0.5), 3), rotation)


def report(motion: Motion) -> None:
    if motion.shift > SLIGHT.shift or motion.rotation > SLIGHT.rotation:
        turn = f"turn by up to {motion.rotation:.0f} degrees either way"
        turn = "lie any way round" if motion.rotation == 180 else turn
        log.info("the parts move by up to %.0f%% of a side and %s", 100 * motion.shift, turn)


def _shape(sketch: Array, width: int, height: int) -> Array:
    """The outlines in their true proportions, fading towards the frame's edges, on a square."""
    small = cv2.resize(sketch, (width, height), interpolation=cv2.INTER_AREA)
    faded = detail(small, 1, 4) * np.sqrt(np.outer(np.hanning(height), np.hanning(width)))
    top, left = (_SIDE - height) // 2, (_SIDE - width) // 2
    square = np.zeros((_SIDE, _SIDE), np.float32)
    square[top : top + height, left : left + width] = faded
    return unit(square.ravel()).reshape(square.shape)


def _turned(shape: Array, angle: float) -> Array:
    turn = cv2.getRotationMatrix2D(((_SIDE - 1) / 2, (_SIDE - 1) / 2), angle, 1)
    return cv2.warpAffine(shape, turn, shape.shape, flags=cv2.INTER_CUBIC)


def _pose(fits: Array) -> tuple[float, float, float]:
    """Degrees, and pixels across and down, from the correlation at each (angle, down, across).

    The shift is along the part's own axes, where the typical part's offset is the same for all.
    """
    turn = _nearest_good(fits.max(axis=(1, 2)))
    down, across = _nearest_good(fits[turn].max(axis=1)), _nearest_good(fits[turn].max(axis=0))
    angle = _STEP * _refined(fits.max(axis=(1, 2)), turn)
    shift = complex(_refined(fits[turn, down], across), _refined(fits[turn, :, across], down))
    shift *= np.exp(1j * np.radians(angle))
    return angle, shift.real, shift.imag


def _nearest_good(fits: Array) -> int:
    """Around a circle of fits, the peak nearest to place 0 that no other clearly beats."""
    misfits = 1 + _UNAVOIDABLE - fits
    good = _CLEARLY * misfits < misfits.min()
    if good[0]:
        return 0
    peaks = np.flatnonzero(good & (fits >= np.roll(fits, 1)) & (fits >= np.roll(fits, -1)))
    return int(peaks[np.abs(_signed(peaks, len(fits))).argmin()])


def _refined(fits: Array, place: int) -> float:
    """The signed place, moved to the top of a parabola if it is a peak."""
    before, at, after = fits.take([place - 1, place, place + 1], mode="wrap")
    offset = (after - before) / (2 * (2 * at - before - after)) if at > max(before, after) else 0
    return float(_signed(place + offset, len(fits)))


def _signed(places: Array | float, period: int) -> Array:
    return np.asarray((places + period / 2) % period - period / 2)


def _half_range(distances: Array) -> float:
    """Of poses that are spread evenly, from their distances to the middle one."""
    return float(np.quantile(distances, _USUAL)) / _USUAL
