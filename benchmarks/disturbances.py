"""What happens to a line's camera and lamp, done to the `number`th photo."""

from collections.abc import Callable

import cv2
import numpy as np

from runtime.arrays import Array


def _bumped(photo: Array, number: int) -> Array:
    """Shifted by 2% of the frame in some direction, and turned by 2° either way."""
    height, width = photo.shape[:2]
    direction = np.random.default_rng(number).uniform(0, 2 * np.pi)
    motion = cv2.getRotationMatrix2D((width / 2, height / 2), 2 * (-1) ** number, 1)
    motion[:, 2] += 0.02 * width * np.cos(direction), 0.02 * height * np.sin(direction)
    return cv2.warpAffine(
        photo, motion, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101
    )


DISTURBANCES: dict[str, Callable[[Array, int], Array]] = {
    "15% darker": lambda photo, _number: cv2.convertScaleAbs(photo, alpha=0.85),
    "15% brighter": lambda photo, _number: cv2.convertScaleAbs(photo, alpha=1.15),
    "moved": _bumped,
}
