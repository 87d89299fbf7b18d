"""A variant's colours are undone in the pixels. In the cells, a tint would drown faint defects."""

import math
from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from pydantic import model_validator

from ...arrays import Array, Floats
from ...inputs.resizing import WHITE
from ...schema import Record
from .matrix import Matrix

Channels = tuple[float, float, float]  # blue, green, red
_BLOCKS, _SAMPLES = 8, 64  # along each side
_FALL = 2  # so steep that only channels close to white are taken for clipped


def shares(light: Floats) -> Floats:
    """Of each of (..., 3) channels, which the lamp's strength does not change."""
    return np.asarray((light + 1.0) / (light + 1.0).sum(axis=-1, keepdims=True))


def samples_of(image: Array) -> Array:
    return cv2.resize(image, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST)


def colours_of(image: Array) -> Floats:
    """(64, 3), in blocks of a working image: some keep their colour where others vary."""
    blocks = cv2.resize(samples_of(image), (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
    return shares(blocks.reshape(-1, 3))


class Tint(Record):
    colours: Matrix  # (64, 3), of the taught photos
    # A frame has this tint if its colours less those, times these weights, add up to the bar.
    weights: Matrix
    bar: float
    gains: Channels
    offsets: Channels = (0, 0, 0)  # with white at 1

    @model_validator(mode="after")
    def _has_every_block(self) -> Self:
        if {self.colours.shape, self.weights.shape} != {(_BLOCKS**2, 3)}:
            raise ValueError(f"expected colours and weights for {_BLOCKS**2} blocks")
        return self

    def distance(self, colours: Floats) -> float:
        """Infinite unless it admits them."""
        offsets = colours - self.colours.array()
        admits = (offsets * self.weights.array()).sum() >= self.bar
        return float(np.square(offsets).sum()) if admits else math.inf

    def undone(self, image: Array) -> Array:
        """A clipped channel follows the one that clips last, or highlights would turn colour."""
        affine = np.column_stack([np.diag(self.gains), WHITE * np.array(self.offsets)])
        below_white = np.column_stack([-np.eye(3), np.full(3, WHITE)])
        highlights = affine[np.argmax(self.gains)] - _FALL * below_white
        restored = cv2.transform(image, affine)
        return np.maximum(restored, cv2.transform(image, highlights), out=restored)


def tint_of(image: Array, tints: Sequence[Tint]) -> Tint | None:
    """The nearest of those that admit a working image."""
    if not tints:
        return None
    colours = colours_of(image)
    distances = [each.distance(colours) for each in tints]
    return tints[distances.index(least)] if (least := min(distances)) < math.inf else None
