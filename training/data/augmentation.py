"""Good frames as the line might also show them: moved, and in slightly other light and focus."""

import cv2
import numpy as np

from runtime.arrays import Array
from runtime.inputs.image import ImagePreprocessing

from ..settings import DataSettings

_SHARPENING = (-0.6, 0.3)


def moved(
    image: Array,
    preprocessing: ImagePreprocessing,
    settings: DataSettings,
    random: np.random.Generator,
) -> Array:
    """Shifted by up to a share of each side, and turned by up to so many degrees either way."""
    shift, rotation, light = settings.shift or 0, settings.rotation or 0, settings.light
    height, width = image.shape[:2]
    centre = ((width - 1) / 2, (height - 1) / 2)
    motion: Array = cv2.getRotationMatrix2D(centre, random.uniform(-rotation, rotation), 1)
    motion[:, 2] += random.uniform(-shift, shift, 2) * (width, height)
    warped = cv2.warpAffine(
        image, motion, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101
    )
    # Another camera resolution changes the working image's sharpness by about this much.
    gain, sharpening = random.uniform(1 - light, 1 + light), random.uniform(*_SHARPENING)
    soft = cv2.GaussianBlur(warped, (3, 3), 0)
    warped = cv2.addWeighted(warped, gain * (1 + sharpening), soft, -gain * sharpening, 0)
    warped = warped.reshape(image.shape)
    if (ignored := preprocessing.ignored) is not None:  # the mask stays where it is
        warped[ignored] = image[ignored]
    return warped
