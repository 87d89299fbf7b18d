"""Frames strewn with random shapes. They wake the channels that only a defect would."""

import cv2
import numpy as np
import torch
from torch import Tensor

from runtime.arrays import Array

_PIXELS_A_SHAPE = 700
_SIZES_PX = (2, 60)
_FILLED = 0.6  # the others are thin lines


def cluttered(tiles: Tensor) -> Tensor:
    """(B, H, W, 3) from 0 to 1, like `tiles`."""
    random = np.random.default_rng(0)
    pictures = [_strewn(tile, random) for tile in (255 * tiles).byte().cpu().numpy()]
    return torch.from_numpy(np.stack(pictures)).to(tiles) / 255


def _strewn(picture: Array, random: np.random.Generator) -> Array:
    height, width, _ = picture.shape
    for _ in range(height * width // _PIXELS_A_SHAPE):
        centre, size = (
            random.random(2) * (width, height),
            np.exp(random.uniform(*np.log(_SIZES_PX))),
        )
        corners = [random.normal(centre, size, (4, 2)).astype(np.int32)]
        colour = random.normal(random.uniform(0, 255), 40, 3).clip(0, 255).tolist()
        drawn, opacity = picture.copy(), random.uniform(0.1, 1)
        if random.random() < _FILLED:
            cv2.fillPoly(drawn, corners, colour, cv2.LINE_AA)
        else:
            cv2.polylines(drawn, corners, False, colour, 1, cv2.LINE_AA)
        picture = cv2.addWeighted(drawn, opacity, picture, 1 - opacity, 0)
    return picture
