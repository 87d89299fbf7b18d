"""How a residual is weighted before it is measured. The paper takes it as it is."""

from functools import cached_property

import cv2
import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from .arrays import Floats
from .records import Record

_LEAST_CONTRAST = 0.01  # with white at 1
_LEAST_SQUARE = 1e-6


class Weighting(Record):
    cell_gains: tuple[PositiveFloat, ...] = ()  # one for each sample of a frame, or none
    relative: NonNegativeFloat = 0  # residuals are divided by this power of their median norm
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
        if self.relative:
            squares = np.median(np.vecdot(residual, residual), axis=1)[:, None, None]
            residual *= np.maximum(squares, _LEAST_SQUARE) ** (-self.relative / 2)
        if self.blur_px:
            for plane in residual.reshape(-1, *shape[:2]):
                cv2.GaussianBlur(plane, (0, 0), self.blur_px, dst=plane)
        if self.contrast:
            deviation = reconstruction.std(axis=-1, keepdims=True)
            residual /= np.maximum(deviation, _LEAST_CONTRAST) ** self.contrast
        return residual
