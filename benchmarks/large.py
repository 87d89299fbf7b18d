"""Every command's memory on colour frames of 20 megapixels."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from examples import parts

from .commands import SHORT, SIZES, Row, drawn_files, fit, measured

_COUNT, _SITE = 6, 20


def _draw_defective(work: Path) -> None:
    """So that all that can be drawn or taught is. Their noise gives PNG files a camera's size."""
    random = np.random.default_rng(1)
    for number in range(_COUNT):
        part, mask = (cv2.resize(each, SIZES[2]) for each in parts.draw_part(random, "stain"))
        noisy = cv2.add(part, random.integers(0, 5, part.shape, np.uint8))
        parts.save(noisy, work / "large" / f"{number}.jpg")
        parts.save(mask, work / "masks" / f"{number}.png")


def _on_the_line(model: Path, work: Path) -> Iterator[Row]:
    score, frames = ("--model", model, work / "large"), ("--camera", work / "large")
    watch, record = ("--model", model, *frames, "--count", _COUNT), ("--record", work / "record")
    outputs = "--record", work / "record2", "--rejects", work / "rejects2", "--http", 0
    capture = "--count", _COUNT, "--out", work / "captured", "--keep-copies", "--http", 0
    for what, *arguments in (
        ("score", *score),
        ("score --overlays", *score, "--overlays", work / "overlays"),
        ("watch --record", *watch, *record),
        ("watch --http", *watch, "--http", 0),
        ("watch --rejects", *watch, "--rejects", work / "rejects"),
        ("watch --record --http --rejects", *watch, *outputs),
        ("find --images", *record, "--images", work / "found"),
        ("capture --http", *frames, *capture),
    ):
        yield measured(f"{what}, {_COUNT} of 20 MP", "gpnd-runtime", what.split()[0], *arguments)


def large_frames(model: Path, work: Path) -> Iterator[Row]:
    _draw_defective(work)
    yield from _on_the_line(model, work)
    site, of = drawn_files(work / "site", _SITE, SIZES[2]), f"{_SITE + _COUNT} of 20 MP"
    good, masks = ("--model", model, "--good", site), ("--masks", work / "masks")
    report = "--defective", work / "large", "--report", work / "large.html"
    yield measured(f"masks and report, {of}", "gpnd-evaluate", *good, *report, *masks)
    teach = "--teach-defective", work / "large", "--force", "--dry-run"
    yield measured(f"teaching, {of}", "gpnd-calibrate", *good, *teach)
    yield from fit(f"{_SITE} of 20 MP, 100 steps", site, *SHORT)
