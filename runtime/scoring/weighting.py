"""How a residual is weighted before it is measured. The paper takes it as it is."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from ..arrays import Floats
from ..schema import Record

_LEAST_CONTRAST = 0.01  # with white at 1
_LEAST_SQUARE = 1e-6

Around = Callable[[Floats], Floats]  # (B, P, m) values to their sums over each neighbourhood


class LookGain(Record):
    """A good edge is rebuilt less well than a good flat area, so its residual counts less.

    The gain's logarithm is linear in f(z), and stays in the range that good samples span.
    """

    slopes: tuple[float, ...]
    intercept: float
    limits: tuple[float, float]

    @cached_property
    def _slopes(self) -> Floats:
        return np.array(self.slopes, np.float32)

    def __call__(self, reconstruction: Floats) -> Floats:
        """(..., m) to (...)."""
        log_gain = np.vecdot(reconstruction, self._slopes) + self.intercept
        gain: Floats = np.exp(log_gain.clip(*self.limits))
        return gain


class Weighting(Record):
    look_gain: LookGain | None = None
    neighbours: NonNegativeFloat = 0  # the power of a norm that comes from the neighbourhood's sum
    cell_gains: tuple[PositiveFloat, ...] = ()  # one for each sample of a frame, or none
    relative: NonNegativeFloat = 0  # residuals are divided by this power of their median norm
    blur_px: NonNegativeFloat = 0  # a Gaussian's deviation, for whole images
    contrast: NonNegativeFloat = 0  # the residual is divided by this power of f(z)'s deviation

    @cached_property
    def _gains(self) -> Floats:
        return np.array(self.cell_gains or 1, np.float32)

    def of_cells(self, x: Floats, reconstruction: Floats, around: Around) -> Floats:
        """(B, P, m) from the cells and their f(z)."""
        residual = x - reconstruction
        if self.look_gain:
            residual *= self.look_gain(reconstruction)[..., None]
        squares, gains = np.vecdot(residual, residual), self._gains
        if self.neighbours:  # a defect pulls its cells the same way, while noise cancels
            sums = around(residual)
            agreement = np.vecdot(sums, sums) / np.maximum(squares, _LEAST_SQUARE)
            gains = gains * agreement ** (self.neighbours / 2)
        level = np.maximum(_median(squares * gains**2), _LEAST_SQUARE)
        residual *= (gains * level ** (-self.relative / 2))[..., None]
        return residual

    def of_images(self, x: Floats, reconstruction: Floats, shape: tuple[int, ...]) -> Floats:
        """(B, 1, m) from whole images of this shape and their f(z)."""
        residual = x - reconstruction
        if self.blur_px:
            for plane in residual.reshape(-1, *shape[:2]):
                cv2.GaussianBlur(plane, (0, 0), self.blur_px, dst=plane)
        if self.contrast:
            deviation = reconstruction.std(axis=-1, keepdims=True)
            residual /= np.maximum(deviation, _LEAST_CONTRAST) ** self.contrast
        return residual


def _median(values: Floats) -> Floats:
    """(B, 1) of (B, P). Sorting costs a tenth of `np.median`."""
    ordered, count = np.sort(values, axis=1), values.shape[1]
    return np.asarray((ordered[:, (count - 1) // 2, None] + ordered[:, count // 2, None]) / 2)
