"""Synthetic parts: a brushed metal flange on a dark belt, with or without a defect."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from runtime.arrays import Array
from runtime.inputs.decoding import encode_image

DEFECTS = ("scratch", "stain", "chip", "missing_hole")
FAINT = "tarnish"  # a defect that often passes until it is taught
WIDTH, HEIGHT = 480, 360
_RADIUS = 125


def belt(random: np.random.Generator) -> Array:
    return np.array([52, 48, 44], np.float32) + random.normal(0, 2, (HEIGHT, WIDTH, 1))


def _polar(radius: float, angle: float) -> tuple[int, int]:
    return round(WIDTH / 2 + radius * np.cos(angle)), round(HEIGHT / 2 + radius * np.sin(angle))


def flange(random: np.random.Generator, defect: str | None) -> tuple[Array, Array, Array]:
    """The part's colour, where it covers the belt, and where its defect is."""
    grain = cv2.blur(random.normal(0, 22, (HEIGHT, WIDTH)), (21, 1))[..., None]
    colour = np.array([186, 178, 170]) * random.uniform(0.94, 1.06) + grain
    cover, mask = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    cv2.circle(cover, _polar(0, 0), _RADIUS, 255, -1, cv2.LINE_AA)
    cv2.circle(cover, _polar(0, 0), 36, 0, -1, cv2.LINE_AA)
    cv2.circle(colour, _polar(0, 0), 52, (120, 114, 108), 2)
    turn, missing = random.uniform(-0.05, 0.05), random.integers(6)
    for hole in range(6):
        undrilled = defect == "missing_hole" and hole == missing
        canvas, value = (mask, 255) if undrilled else (cover, 0)
        cv2.circle(canvas, _polar(92, turn + hole * np.pi / 3), 13, value, -1, cv2.LINE_AA)
    angle = (random.integers(6) + random.uniform(0.4, 0.6)) * np.pi / 3  # between two holes
    if defect == "scratch":
        cv2.line(mask, _polar(66, angle - 0.2), _polar(112, angle + 0.1), 255, 2, cv2.LINE_AA)
        colour -= 0.3 * mask[..., None]
    elif defect == "stain":
        cv2.circle(mask, _polar(random.uniform(70, 105), angle), 10, 255, -1)
        colour -= cv2.GaussianBlur(mask, (0, 0), 2)[..., None] * [0.45, 0.3, 0.12]
    elif defect == FAINT:
        cv2.circle(mask, _polar(random.uniform(75, 100), angle), 14, 255, -1)
        colour -= cv2.GaussianBlur(mask, (0, 0), 2)[..., None] * [0.028, 0, 0]
    elif defect == "chip":
        cv2.circle(mask, _polar(_RADIUS, angle), 12, 255, -1, cv2.LINE_AA)
        mask, cover = cv2.min(mask, cover), cv2.subtract(cover, mask)
    return colour, cover, mask


def _moved(layer: Array, offset: Sequence[float]) -> Array:
    return cv2.warpAffine(
        layer, np.array([[1.0, 0, offset[0]], [0, 1, offset[1]]]), (WIDTH, HEIGHT)
    )


def _photo(
    random: np.random.Generator, colour: Array, cover: Array, offset: Sequence[float]
) -> Array:
    alpha = _moved(cover, offset)[..., None] / 255
    return (
        (alpha * _moved(colour, offset) + (1 - alpha) * belt(random)).clip(0, 255).astype(np.uint8)
    )


def draw_part(random: np.random.Generator, defect: str | None = None) -> tuple[Array, Array]:
    """A BGR photo, and the mask of its defect."""
    (colour, cover, mask), offset = flange(random, defect), random.uniform(-8, 8, 2).tolist()
    return _photo(random, colour, cover, offset), 255 * (_moved(mask, offset) > 127).astype(
        np.uint8
    )


def conveyor(random: np.random.Generator, defects: Sequence[str | None]) -> Iterator[Array]:
    """Parts that cross the view one by one, with the belt empty between them."""
    for defect in defects:
        (colour, cover, _), lane = flange(random, defect), random.uniform(-6, 6)
        for x in np.arange(-440, 441, 40) + random.uniform(-6, 6):
            yield _photo(random, colour, cover, (x, lane))


def save(image: Array, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(image, path.suffix))


def save_video(frames: Iterator[Array], path: Path) -> None:
    """Lossless, so that the video's parts look like the photos."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 15, (WIDTH, HEIGHT))
    for frame in frames:
        writer.write(frame)
    writer.release()


def save_data_set(
    folder: Path, train: int, site: int, test: int, seed: int = 0, defects: Sequence[str] = DEFECTS
) -> None:
    """MVTec's layout, with `test` images of each defect, and `site`: good ones to calibrate on."""
    random = np.random.default_rng(seed)
    for name, count in {"train/good": train, "site": site, "test/good": 4 * test}.items():
        for number in range(count):
            save(draw_part(random)[0], folder / name / f"{number:03}.png")
    for defect in defects:
        for number in range(test):
            image, mask = draw_part(random, defect)
            save(image, folder / "test" / defect / f"{number:03}.png")
            save(mask, folder / "ground_truth" / defect / f"{number:03}_mask.png")
