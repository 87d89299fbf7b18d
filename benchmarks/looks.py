"""Good variants drawn onto real photos, and faults that a taught variant might excuse."""

from collections.abc import Callable

import cv2
import numpy as np

from runtime.arrays import Array, Floats

Change = Callable[[Array], Array]

_WARM, _COOL = np.array([0.85, 1.0, 1.1]), np.array([1.1, 1.0, 0.88])


def _random(photo: Array) -> np.random.Generator:
    return np.random.default_rng(photo.sum(dtype=np.int64))


def _tinted(photo: Array, gains: Floats, gamma: float = 1) -> Array:
    colour = cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR) if photo.ndim == 2 else photo
    curves = (255 * (np.arange(256)[:, None, None] / 255) ** gamma * gains).clip(0, 255)
    return cv2.LUT(colour, curves.astype(np.uint8))


def _printed(
    photo: Array,
    text: str = "ACME",
    *,
    down: float = 0.4,
    wander: float = 10,
    size: float = 1.1,
    ink: int = 240,
    like: Array | None = None,
) -> Array:
    """Lengths are for a frame of 512². It wanders as it does on the photo that it is `like`."""
    height, width = photo.shape[:2]
    zoom = (height * width) ** 0.5 / 512
    x, y = _random(photo if like is None else like).uniform(-wander, wander, 2) * zoom
    corner = round(width / 2 - 50 * zoom + x), round(down * height + y)
    pen = size * zoom, (ink,) * 3, max(1, round(1.8 * size * zoom))
    return cv2.putText(photo.copy(), text, corner, cv2.FONT_HERSHEY_SIMPLEX, *pen)


def resupplied(photo: Array, gains: Floats = _WARM, text: str = "ACME") -> Array:
    """From a new supplier: a warm tint, and a printed logo that wanders by 2% of the frame."""
    return _printed(_tinted(photo, gains), text, like=photo)


def _grained(photo: Array) -> Array:
    grain = cv2.blur(_random(photo).normal(0, 0.15, photo.shape[:2]), (9, 1))
    return (photo.T * (1 + grain.T)).T.clip(0, 255).astype(np.uint8)


def _blotched(photo: Array) -> Array:
    """The tint is missing from a patch of a sixth of the frame's width and height."""
    variant, (height, width) = resupplied(photo), photo.shape[:2]
    patch = np.s_[height // 2 : 2 * height // 3, 5 * width // 12 : 7 * width // 12]
    variant[patch] = _tinted(photo, np.ones(3))[patch]
    return variant


FURTHER_VARIANTS: dict[str, Change] = {
    "a cool tint and a gamma of 0.85": lambda photo: _tinted(photo, _COOL, 0.85),
    "a large dark logo that wanders by 8%": lambda photo: _printed(
        photo, "K7", down=0.55, wander=40, size=2.2, ink=30
    ),
    "a brushed surface": _grained,
}
FAULTS: dict[str, Change] = {  # of parts that are `resupplied`
    "another colour": lambda photo: resupplied(photo, np.array([0.85, 1.1, 1.0])),
    "twice the tint": lambda photo: resupplied(photo, _WARM**2),
    "a patch with no tint": _blotched,
    "the logo with no tint": lambda photo: resupplied(photo, np.ones(3)),
    "a piece of the logo elsewhere": lambda photo: _printed(resupplied(photo), "AC", down=0.62),
    "a dark line across the logo": lambda photo: _printed(
        resupplied(photo), "___", down=0.38, ink=20, like=photo
    ),
    "other letters": lambda photo: resupplied(photo, text="ACNF"),
    "no logo": lambda photo: resupplied(photo, text=""),
}
