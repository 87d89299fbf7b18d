"""How the current γ fares on labelled frames. Nothing is changed."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from runtime import FrameError, Scorer
from runtime.arrays import Array
from runtime.images import find_images, read_image

from .assessment import Assessment
from .errors import CalibrationError
from .guards import doubts, flattering
from .localisation import Localisation, PixelTally
from .methods import error_rates
from .scored import Frames, Scored, score_labelled, scores_of


@dataclass(frozen=True)
class TestSet:
    good: list[Path]
    defective: list[Path]
    masks: Path | None


def read_test_set(folder: Path) -> TestSet:
    """An MVTec-style folder: test/good, test/<kind of defect> and, maybe, ground_truth."""
    test = folder / "test" if (folder / "test").is_dir() else folder
    if not (test / "good").is_dir():
        raise CalibrationError(f"expected test/good and test/<kind of defect> in {folder}")
    images, masks = find_images(test), test.absolute().parent / "ground_truth"
    return TestSet(
        [path for path in images if path.is_relative_to(test / "good")],
        [path for path in images if not path.is_relative_to(test / "good")],
        masks if masks.is_dir() else None,
    )


def evaluate(
    scorer: Scorer,
    good: Frames,
    defective: Frames | None,
    masks: str | os.PathLike[str] | None = None,
) -> Assessment:
    """`masks` holds `<name>_mask.png` or `<name>.png` for each defective image, in like folders."""
    passed, bad = score_labelled(scorer, good, defective)
    return Assessment(
        "Evaluation",
        *(scorer.model_id, scorer.threshold, passed, bad),
        *error_rates(scores_of(passed), scores_of(bad), scorer.gamma),
        findings=flattering(scorer, passed) + doubts(scorer, passed, bad),
        localisation=_localisation(passed, bad, Path(masks)) if masks else None,
    )


def _localisation(good: list[Scored], defective: list[Scored], folder: Path) -> Localisation:
    grids = [frame.result.grid for frame in good + defective if frame.result.grid]
    if not grids:
        raise CalibrationError("masks apply to images, not to rows")
    tally = PixelTally(min(g.cells.min() for g in grids), max(g.cells.max() for g in grids))
    masks = [None] * len(good) + find_masks([Path(frame.source) for frame in defective], folder)
    for grid, mask in zip(grids, masks, strict=True):
        tally.add(grid.enlarged(), read_mask(mask, grid.size) if mask else None)
    return tally.result()


def find_masks(images: list[Path], folder: Path) -> list[Path | None]:
    """By name and, where several share it, by the name of the folder too."""
    by_stem, found = defaultdict(list), list[Path | None]()
    for mask in find_images(folder):
        by_stem[mask.stem.removesuffix("_mask")].append(mask)
    for image in images:
        named = by_stem[image.stem]
        matches = [mask for mask in named if mask.parent.name == image.parent.name]
        matches = matches or [mask for mask in named if mask.parent == folder]
        if len(matches) != 1:
            raise CalibrationError(f"expected one mask for {image} in {folder}, got {len(matches)}")
        found.append(matches[0])
    return found


def read_mask(path: Path, size: tuple[int, int]) -> Array:
    """(H, W) bool at the image's size. Any non-zero value marks a defect, but in a JPEG."""
    try:
        mask = np.atleast_3d(read_image(path)).max(axis=2)
    except FrameError as error:
        raise CalibrationError(f"{path}: {error}") from None
    marked = mask > (mask.max() / 2 if path.suffix.lower() in (".jpg", ".jpeg") else 0)
    return np.asarray(
        cv2.resize(marked.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT), bool
    )
