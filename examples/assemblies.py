"""Drawn assemblies, whose every component is good: python -m examples.assemblies FOLDER.

Each fault gets a data set of its own, in MVTec's layout. `swapped`, `missing` and `turned` show a
fixture with six components, and `count` shows a tray of eight loose washers.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from runtime.arrays import Array

from .parts import save

WIDTH, HEIGHT = 480, 360
_WASHERS, _WASHER_RADIUS = 8, 22
_SLOTS = [(x, y) for y in (110, 250) for x in (110, 240, 370)]
_SPRITE = 96  # the side of a component's own canvas
_MIDDLE = _SPRITE // 2


def _resistor(canvas: Array) -> None:
    cv2.line(canvas, (10, 48), (86, 48), (190, 190, 190, 255), 3)
    cv2.rectangle(canvas, (24, 38), (72, 58), (130, 180, 210, 255), -1)
    for x, colour in ((30, (30, 30, 160)), (39, (20, 20, 20)), (48, (30, 120, 220))):
        cv2.rectangle(canvas, (x, 38), (x + 4, 58), (*colour, 255), -1)


def _capacitor(canvas: Array) -> None:
    cv2.circle(canvas, (48, 48), 27, (140, 70, 30, 255), -1)
    cv2.ellipse(canvas, (48, 48), (27, 27), 0, -40, 40, (220, 215, 210, 255), -1)
    cv2.circle(canvas, (48, 48), 14, (170, 170, 170, 255), -1)


def _chip(canvas: Array) -> None:
    for x in range(24, 73, 12):
        cv2.line(canvas, (x, 24), (x, 72), (200, 200, 200, 255), 4)
    cv2.rectangle(canvas, (16, 32), (80, 64), (35, 35, 35, 255), -1)
    cv2.circle(canvas, (25, 48), 5, (150, 150, 150, 255), -1)


def _washer(canvas: Array) -> None:
    cv2.circle(canvas, (48, 48), _WASHER_RADIUS - 6, (185, 180, 175, 255), 12, cv2.LINE_AA)


# Each component appears in two directions, so no single cell of a turned one is new.
_FIXTURE = [
    *((_resistor, 0), (_capacitor, 0), (_chip, 0)),
    *((_chip, 90), (_resistor, 90), (_capacitor, 90)),
]


def _put(
    photo: Array, draw: Callable[[Array], None], at: Array, angle: float, gain: float = 1
) -> None:
    draw(sprite := np.zeros((_SPRITE, _SPRITE, 4), np.uint8))
    motion = cv2.getRotationMatrix2D((_MIDDLE, _MIDDLE), angle, 1)
    motion[:, 2] += at - _MIDDLE
    layer = cv2.warpAffine(sprite, motion, (WIDTH, HEIGHT)).astype(np.float32)
    photo[:] = gain * layer[..., :3] + (1 - layer[..., 3:] / 255) * photo


def _photographed(scene: Array, random: np.random.Generator) -> Array:
    lit = cv2.GaussianBlur(scene, (0, 0), 0.7) * random.uniform(0.95, 1.05)
    return (lit + random.normal(0, 2, (HEIGHT, WIDTH, 1))).clip(0, 255).astype(np.uint8)


def fixture(random: np.random.Generator, fault: str | None = None) -> tuple[Array, Array]:
    """A BGR photo, and the mask of the slots that are wrong."""
    scene = np.full((HEIGHT, WIDTH, 3), (60, 105, 45), np.float32)
    fitted, mask = dict(enumerate(_FIXTURE)), np.zeros((HEIGHT, WIDTH), np.uint8)
    one, offset = int(random.integers(len(_SLOTS))), random.uniform(-6, 6, 2)
    other = int(random.choice([i for i in fitted if fitted[i][0] is not fitted[one][0]]))
    if fault == "swapped":
        fitted[one], fitted[other] = fitted[other], fitted[one]
    elif fault == "missing":
        del fitted[one]
    elif fault == "turned":
        fitted[one] = fitted[one][0], 90 - fitted[one][1]
    for slot, place in enumerate(_SLOTS + offset):
        if slot in fitted:
            draw, angle = fitted[slot]
            at, gain = place + random.uniform(-3, 3, 2), random.uniform(0.95, 1.05)
            _put(scene, draw, at, angle + random.uniform(-4, 4), gain)
        if fitted.get(slot) != _FIXTURE[slot]:
            cv2.circle(mask, place.round().astype(int).tolist(), 40, 255, -1)
    return _photographed(scene, random), mask


def tray(random: np.random.Generator, count: int = _WASHERS) -> Array:
    """Washers that lie anywhere, but not on each other."""
    scene, places = np.full((HEIGHT, WIDTH, 3), (70, 55, 50), np.float32), list[Array]()
    while len(places) < count:
        at = random.uniform((50, 50), (WIDTH - 50, HEIGHT - 50))
        if all(np.hypot(*(at - place)) > 2 * _WASHER_RADIUS + 6 for place in places):
            places.append(at)
            _put(scene, _washer, at, 0, random.uniform(0.95, 1.05))
    return _photographed(scene, random)


def save_data_sets(folder: Path, train: int = 150, test: int = 40, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    for fault in ("swapped", "missing", "turned", "count"):
        for name, number in {"train/good": train, "test/good": test, "test/bad": test}.items():
            for index in range(number):
                bad, stem = name == "test/bad", f"{index:03}"
                if fault == "count":
                    photo = tray(random, _WASHERS + bad * (-1) ** index)
                else:
                    photo, mask = fixture(random, fault if bad else None)
                    if bad:
                        save(mask, folder / fault / "ground_truth/bad" / f"{stem}_mask.png")
                save(photo, folder / fault / name / f"{stem}.png")


if __name__ == "__main__":
    save_data_sets(Path(sys.argv[1]))
