"""How a residual is weighted before it is measured. The paper takes it as it is."""

from functools import cached_property

import cv2
import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from .arrays import Floats
from .records import Record

_LEAST_CONTRAST = 0.01  # with white at 1


class Weighting(Record):
    cell_gains: tuple[PositiveFloat, ...] = ()  # one for each sample of a frame, or none
    blur_px: NonNegativeFloat = 0  # a Gaussian's deviation, for whole images
    contrast: NonNegativeFloat = 0  # the residual is divided by this power of f(z)'s deviation

    @cached_property
    def _gains(self) -> Floats:
        return np.array(self.cell_gains, np.float32)[:, None]

    def residual(self, x: Floats, reconstruction: Floats, shape: tuple[int, ...]) -> Floats:
        """(B, P, m) from samples and their f(z). `shape` is a prepared frame's."""
        residual = x - reconstruction
        if self.cell_gains:
            residual *= self._gains
        if self.blur_px:
            for plane in residual.reshape(-1, *shape[:2]):
                cv2.GaussianBlur(plane, (0, 0), self.blur_px, dst=plane)
        if self.contrast:
            deviation = reconstruction.std(axis=-1, keepdims=True)
            residual /= np.maximum(deviation, _LEAST_CONTRAST) ** self.contrast
        return residual
