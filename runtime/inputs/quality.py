"""Exposure and sharpness limits. A blank or blurred frame reconstructs well, so it needs them."""

from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from pydantic import Field

from ..arrays import Array
from ..errors import FrameError
from ..schema import Record
from .resizing import WHITE

_EXPOSURE_SLACK = 0.4  # of the training frames' distance to black, and to white
_SHARPNESS_SLACK = 0.35
_BLANK = 0.02  # this close to black or white, and outside the limits, the light has failed


def measure_quality(image: Array) -> tuple[float, float]:
    """Brightness (the mean) and sharpness (the Laplacian's deviation), with white at 1."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.shape[2] == 3 else image
    deviation = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_32F))[1]
    return cv2.mean(grey)[0] / WHITE, float(deviation[0, 0]) / WHITE


class Exposure(Record):
    """Undoes a change in the lamp, up to a point. Any greater change is left to be judged."""

    usual: float = Field(default=1, ge=0)  # the training frames' mean value, with white at 1
    slack: float = Field(default=0, ge=0, lt=1)  # the share by which the light may differ

    def gain(self, image: Array) -> float:
        """The factor that brings a working image to the usual level."""
        light = exposure_of(image) / self.usual if self.usual else 1
        return 1 / min(max(light, 1 - self.slack), 1 + self.slack)


def exposure_of(image: Array) -> float:
    """The mean of all channels, with white at 1."""
    return cv2.mean(image.reshape(len(image), -1))[0] / WHITE


class Gates(Record):
    min_brightness: float = 0
    max_brightness: float = 1
    min_sharpness: float = 0

    @classmethod
    def fit(cls, brightness: Sequence[float], sharpness: Sequence[float]) -> Self:
        """From quantiles, so that a few ruined training photos do not open the gates."""
        low, high = np.quantile(brightness, [0.1, 0.9])
        return cls(
            min_brightness=_EXPOSURE_SLACK * low,
            max_brightness=1 - _EXPOSURE_SLACK * (1 - high),
            min_sharpness=_SHARPNESS_SLACK * float(np.quantile(sharpness, 0.1)),
        )

    def check(self, brightness: float | None, sharpness: float | None, *, passes: bool) -> None:
        """A black or white frame is always an error; another poor one, where it would pass.

        An empty fixture is dark and flat too, and should stay the reject that its score makes it.
        """
        if brightness is None or sharpness is None:
            return
        if brightness < self.min_brightness and (passes or brightness < _BLANK):
            raise _beyond("too dark: brightness", brightness, self.min_brightness)
        if brightness > self.max_brightness and (passes or brightness > 1 - _BLANK):
            raise _beyond("too bright: brightness", brightness, self.max_brightness)
        if sharpness < self.min_sharpness and passes:
            raise _beyond("blurred or blank: sharpness", sharpness, self.min_sharpness)


def _beyond(what: str, value: float, limit: float) -> FrameError:
    return FrameError(f"the frame is {what} {value:.3g}, where the limit is {limit:.3g}")
