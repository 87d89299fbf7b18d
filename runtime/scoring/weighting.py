"""How a residual is weighted before it is measured. The paper takes it as it is."""

from functools import cached_property

import cv2
import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from ..arrays import Floats
from ..schema import Record

_LEAST_CONTRAST = 0.01  # with white at 1
_LEAST_SQUARE = 1e-6


class Weighting(Record):
    cell_gains: tuple[PositiveFloat, ...] = ()  # one for each sample of a frame, or none
    relative: NonNegativeFloat = 0  # residuals are divided by this power of their median norm
    blur_px: NonNegativeFloat = 0  # a Gaussian's deviation, for whole images
    contrast: NonNegativeFloat = 0  # the residual is divided by this power of f(z)'s deviation

    @cached_property
    def _gains(self) -> Floats:
        return np.array(self.cell_gains or 1, np.float32)

    def _factors(self, squares: Floats) -> Floats:
        """For each sample, from the (B, P) squared norms. Sorting costs a tenth of `np.median`."""
        ordered, count = np.sort(squares * self._gains**2, axis=1), squares.shape[1]
        median = (ordered[:, (count - 1) // 2, None] + ordered[:, count // 2, None]) / 2
        return np.asarray(self._gains * np.maximum(median, _LEAST_SQUARE) ** (-self.relative / 2))

    def residual(self, x: Floats, reconstruction: Floats, shape: tuple[int, ...]) -> Floats:
        """(B, P, m) from samples and their f(z). `shape` is a prepared frame's."""
        residual = x - reconstruction
        if self.cell_gains or self.relative:
            residual *= self._factors(np.vecdot(residual, residual))[..., None]
        if self.blur_px:
            for plane in residual.reshape(-1, *shape[:2]):
                cv2.GaussianBlur(plane, (0, 0), self.blur_px, dst=plane)
        if self.contrast:
            deviation = reconstruction.std(axis=-1, keepdims=True)
            residual /= np.maximum(deviation, _LEAST_CONTRAST) ** self.contrast
        return residual
