"""Cell heat drawn closer to the defect's outline. It changes the picture, and never the verdict."""

import cv2
import numpy as np

from ..arrays import Array, Floats
from ..inputs.resizing import WHITE

_SPILL = 0.5  # of a neighbour's excess heat
_WINDOW = (7, 7)  # cells
_FLAT = 1e-3  # a variance of tone below this shows no edge


def cell_tones(image: Array, grid: tuple[int, ...]) -> Floats:
    """(h, w): the brightness of each cell of a working image, with white at 1."""
    some = cv2.resize(image, (4 * grid[1], 4 * grid[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    means = cv2.resize(some, grid[::-1], interpolation=cv2.INTER_AREA).reshape(*grid, -1)
    tones: Floats = means.mean(axis=2, dtype=np.float32) / WHITE
    return tones


def outlined(heat: Floats, tones: Floats, shown_from: float) -> Floats:
    """The backbone sees a defect from the cells around it too, on and off the part.

    So cells give up what a neighbour beyond γ spills on them, and heat moves to the side of an
    edge where most of it lies. Peaks beyond γ stay, and no cell rises above `shown_from`
    that was not there already.
    """
    nearby = cv2.dilate(heat, np.ones((3, 3), np.uint8))
    own = heat - _SPILL * np.maximum(nearby - np.maximum(heat, 1), 0)
    tone, mean = cv2.blur(tones, _WINDOW), cv2.blur(own, _WINDOW)
    covariance = cv2.blur(tones * own, _WINDOW) - tone * mean
    variance = cv2.blur(tones * tones, _WINDOW) - tone * tone
    moved = own + (tones - tone) * covariance / (variance + _FLAT)
    ceiling = np.where(heat > shown_from, nearby, min(shown_from, heat.max()))
    peaks = (heat == nearby) & (heat >= min(1, heat.max()))
    return np.where(peaks, heat, moved.clip(heat.min(), ceiling))
