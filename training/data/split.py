"""Which frames train the networks, and which are held out to set γ and nothing else."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runtime.arrays import Array
from runtime.inputs.copies import distinct, originals

from ..errors import TrainingError

MIN_FRAMES = 5
_RUNS = 5

log = logging.getLogger("gpnd")


@dataclass(frozen=True)
class Split:
    train: list[int]  # in random order
    held_out: list[int]
    independent: bool = True  # False where held-out frames nearly copy training frames


def split_images(
    digests: Sequence[str], thumbnails: Sequence[Array], share: float, most: int, seed: int
) -> Split:
    """Copies and near copies count once. Held-out frames come in runs, because neighbours in a
    recording resemble each other even where they are not near copies."""
    unique = distinct(digests)
    if len(unique) < MIN_FRAMES:
        what = "identical copies of " if len(unique) < len(digests) else ""
        raise TrainingError(
            f"found only {what}{len(unique)} image(s): training needs photos of at least "
            f"{MIN_FRAMES} different good parts, and does best with 100 or more"
        )
    kept = [unique[i] for i in sorted(set(originals([thumbnails[i] for i in unique])))]
    if not (independent := len(kept) >= MIN_FRAMES):
        log.warning("the images all show nearly the same scene: photograph more parts if you can")
        kept = unique
    if len(kept) < len(digests):
        log.info("left out %d copies and near copies of other images", len(digests) - len(kept))
    random, held_out = np.random.default_rng(seed), list[int]()
    count = _held_out_count(len(kept), share, most)
    runs = min(_RUNS, count)
    for stretch, run in zip(
        np.array_split(kept, runs), np.array_split(np.arange(count), runs), strict=True
    ):
        start = random.integers(len(stretch) - len(run) + 1)
        held_out += stretch[start : start + len(run)].tolist()
    return Split(random.permutation(np.setdiff1d(kept, held_out)).tolist(), held_out, independent)


def split_rows(rows: int, share: float, most: int, seed: int) -> Split:
    """At random. Equal rows are ordinary in a table, and all of them count."""
    if rows < MIN_FRAMES:
        raise TrainingError(f"found only {rows} usable row(s): training needs {MIN_FRAMES} or more")
    order = np.random.default_rng(seed).permutation(rows).tolist()
    count = _held_out_count(rows, share, most)
    return Split(order[count:], order[:count])


def _held_out_count(total: int, share: float, most: int) -> int:
    return max(2, min(round(share * total), most))
