"""What differs from the empty belt, leaving out drifting light, shadows and a trembling camera."""

import cv2
import numpy as np

from ....arrays import Array

_CONTRAST = 20  # grey levels between a part and the belt
_SHADOW = 0.35  # of the belt's level: a fainter change is a part only if its outline is sharp
_SHARP_LEVELS, _SHARP_SHARE = 15, 0.4  # the step within _NEAR, and the share of the outline
_NEAR = np.ones((5, 5), np.uint8)
_BLACK = 10  # below this grey level, the belt says nothing of the light
_LIGHT_SHARE, _LIGHT_LEVELS = 0.45, 40  # how far the light may drift: the lesser of the two
_LEAST_BELT = 0.1  # of the view must look like the empty frame


def light(view: Array, empty: Array) -> tuple[float, bool]:
    """The light's gain, read at the view's rim where parts are fewest, and whether it blinds."""
    now, then = (
        cv2.resize(each, (64, 64), interpolation=cv2.INTER_AREA).mean(axis=2)
        for each in (view, empty)
    )
    lit = then > _BLACK
    belt = lit & (np.abs(now - then) <= np.minimum(_LIGHT_SHARE * then, _LIGHT_LEVELS))
    blind = bool(belt.sum() < _LEAST_BELT * lit.sum())
    belt[1:-1, 1:-1] = False
    return float(np.median(now[belt] / then[belt])) if belt.any() else 1, blind


def foreground(frame: Array, empty: Array) -> Array:
    """(H, W) uint8, from two 8-bit BGR frames in the same light."""
    soft = cv2.blur(empty, (3, 3))
    low, high = cv2.erode(soft, _NEAR), cv2.dilate(soft, _NEAR)
    beyond = cv2.max(cv2.subtract(low, frame), cv2.subtract(frame, high))
    change = cv2.medianBlur(_strongest(beyond), 3)
    grain = int(np.median(cv2.subtract(high, low)[::8, ::8]))  # which moves with the belt
    differs = change > _CONTRAST + grain
    sharp = cv2.morphologyEx(change, cv2.MORPH_GRADIENT, _NEAR) > _SHARP_LEVELS
    faint = differs & (change < cv2.convertScaleAbs(_strongest(empty), alpha=_SHADOW))
    return (differs & (sharp | ~_shadows(faint, differs, sharp))).view(np.uint8)


def _strongest(image: Array) -> Array:
    blue, green, red = cv2.split(image)
    return cv2.max(cv2.max(blue, green), red)


def _shadows(faint: Array, differs: Array, sharp: Array) -> Array:
    """The faint patches that fade into the belt."""
    count, labels = cv2.connectedComponents(faint.view(np.uint8))
    outline = faint & (cv2.erode(differs.view(np.uint8), _NEAR[:3, :3]) == 0)
    length, crisp = (np.bincount(labels[at], minlength=count) for at in (outline, outline & sharp))
    shadows: Array = np.take(crisp < _SHARP_SHARE * length, labels.astype(np.intp))
    return shadows
