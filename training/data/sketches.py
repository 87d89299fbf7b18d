"""Small grey pictures of the training photos, for comparing them with each other."""

import cv2
import numpy as np

from runtime.arrays import Array

SIDE = 128


def sketch(image: Array) -> Array:
    """A working image as (128, 128) grey levels, whatever its proportions."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.shape[2] == 3 else image
    # Without the blur, a fine weave would leave a moiré that changes with every turn.
    height, width = grey.shape[:2]
    soft = cv2.GaussianBlur(grey, (0, 0), width / SIDE / 2, sigmaY=height / SIDE / 2)
    small = cv2.resize(soft, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(small, alpha=1 / 257)


def detail(picture: Array, finest_px: float, coarsest_px: float) -> Array:
    """What lies between two scales: neither the pixel grid nor the lighting."""
    levels = picture.astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(levels, (0, 0), px) for px in (finest_px, coarsest_px))
    return cv2.subtract(fine, coarse)


def unit(vectors: Array) -> Array:
    """Of length 1 along the last axis, so that products are correlations. Zero stays zero."""
    scaled: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return scaled
