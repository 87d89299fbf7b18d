"""Pixel AUROC and AUPRO, from histograms, so that memory does not grow with the images."""

from dataclasses import dataclass

import cv2
import numpy as np

from runtime.arrays import Array, Floats

from ..errors import CalibrationError

_BINS = 2**16
_BAND_PIXELS = 2**19  # counted at a time, which takes 20 bytes for each
_PRO_LIMIT = 0.3  # AUPRO covers false-positive rates up to this


@dataclass(frozen=True)
class Localisation:
    pixel_auroc: float
    aupro: float


class PixelTally:
    """Heat between `low` and `high`, higher being worse, in 65,536 steps."""

    def __init__(self, low: float, high: float) -> None:
        self._low, self._gain = low, (_BINS - 1) / ((high - low) or 1)
        self._sound, self._faulty, self._overlap = np.zeros((3, _BINS))

    def add(self, heat: Floats, mask: Array | None) -> None:
        """`mask` is (H, W) bool, true on the defect; a good frame has none."""
        rows = max(1, _BAND_PIXELS // heat.shape[1])
        for band in (slice(top, top + rows) for top in range(0, len(heat), rows)):
            sound = heat[band].ravel() if mask is None else heat[band][~mask[band]]
            self._sound += np.bincount(self._bins(sound), minlength=_BINS)
        if mask is not None and mask.any():
            x, y, w, h = cv2.boundingRect(mask.view(np.uint8))
            self._add_defects(heat[y : y + h, x : x + w], mask[y : y + h, x : x + w])

    def _add_defects(self, heat: Floats, mask: Array) -> None:
        regions: Array = cv2.connectedComponents(mask.view(np.uint8))[1][mask]
        self._faulty += np.bincount(bins := self._bins(heat[mask]), minlength=_BINS)
        self._overlap += np.bincount(bins, 1 / np.bincount(regions)[regions], _BINS)

    def _bins(self, heat: Floats) -> Array:
        return np.clip((heat - self._low) * self._gain + 0.5, 0, _BINS - 1).astype(np.uint16)

    def result(self) -> Localisation:
        if not self._faulty.any() or not self._sound.any():
            raise CalibrationError("the masks mark no pixel, or every pixel, as defective")
        false, true, overlap = (
            np.concatenate([[0], np.cumsum(counts[::-1]) / counts.sum()])
            for counts in (self._sound, self._faulty, self._overlap)
        )
        within = false <= _PRO_LIMIT
        x = np.append(false[within], _PRO_LIMIT)
        y = np.append(overlap[within], np.interp(_PRO_LIMIT, false, overlap))
        return Localisation(
            float(np.trapezoid(true, false)), float(np.trapezoid(y, x)) / _PRO_LIMIT
        )
