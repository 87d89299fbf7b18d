"""How the current γ fares on labelled frames. Nothing is changed."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from runtime import FrameError, Scorer
from runtime.arrays import Array
from runtime.inputs.decoding import find_images
from runtime.inputs.masks import read_mask

from .assessment import Assessment
from .errors import CalibrationError
from .methods import error_rates
from .sample.counting import Sample
from .sample.guards import doubts
from .sample.names import given_paths
from .sample.scored import Frames, Scored
from .statistics.localisation import Localisation, PixelTally

Masks = str | os.PathLike[str] | None


@dataclass(frozen=True)
class TestSet:
    good: list[Path]
    defective: list[Path]
    masks: Path | None
    folder: Path  # of good and of each kind of defect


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
        test,
    )


def evaluate(
    scorer: Scorer,
    good: Frames,
    defective: Frames | None,
    masks: Masks = None,
    *,
    count_near_copies: bool = False,
) -> Assessment:
    """Only frames that are new to the model and to its γ count.

    `masks` holds `<name>_mask.png` or `<name>.png` for each defective image, in like folders.
    """
    sample = new_frames(scorer, good, defective, count_near_copies)
    return assess(scorer, sample, masks, given_paths(good, defective))


def new_frames(
    scorer: Scorer, good: Frames, defective: Frames | None, count_near_copies: bool
) -> Sample:
    sample = Sample.of(scorer, good, defective, count_near_copies)
    sample.leave_out_setters(scorer.threshold.reference.set_by, count_near_copies)
    return sample


def assess(scorer: Scorer, sample: Sample, masks: Masks, given: tuple[Path, ...]) -> Assessment:
    if not (sample.good or sample.defective):
        raise sample.too_small("evaluation needs frames that are new to the model and its gamma")
    return Assessment(
        "Evaluation",
        scorer.model_id,
        scorer.threshold,
        sample.good,
        sample.defective,
        *error_rates(*sample.scores, scorer.gamma),
        findings=sample.findings + doubts(scorer, sample.good, sample.defective),
        localisation=_localisation(sample.good, sample.defective, Path(masks)) if masks else None,
        given=given,
        taught=scorer.calibration.taught,
    )


def _localisation(good: list[Scored], defective: list[Scored], folder: Path) -> Localisation:
    grids = [frame.result.grid for frame in good + defective if frame.result.grid]
    if not grids:
        raise CalibrationError("masks apply to images, not to rows")
    if not defective:
        raise CalibrationError("masks need defective images that are new to gamma")
    tally = PixelTally(min(g.cells.min() for g in grids), max(g.cells.max() for g in grids))
    masks = [None] * len(good) + find_masks([Path(frame.source) for frame in defective], folder)
    for grid, mask in zip(grids, masks, strict=True):
        marked = _mask(mask, grid.size) if mask else None  # first: reading it takes room too
        tally.add(grid.enlarged(), marked)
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


def _mask(path: Path, size: tuple[int, int]) -> Array:
    try:
        return read_mask(path, size)
    except FrameError as error:
        raise CalibrationError(f"{path}: {error}") from None
