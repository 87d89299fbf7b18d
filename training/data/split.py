"""Which frames train the networks, and which are held out to set γ and nothing else."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import TrainingError

MIN_FRAMES = 5
_MIN_HELD_OUT = 2
_RUNS = 5

log = logging.getLogger("gpnd")


@dataclass(frozen=True)
class Split:
    train: list[int]  # in random order
    held_out: list[int]
    independent: bool = True  # False where held-out frames nearly copy training frames


def split_images(
    digests: Sequence[str],
    originals: Sequence[int],
    families: Sequence[int],
    known_good: frozenset[int],
    share: float,
    most: int,
    seed: int,
) -> Split:
    """A family stays on one side, and a held-out family is one frame. Near copies count once.

    `originals` and `families` give, for each frame, the first frame of its near copies and of
    its family.
    """
    _check_enough(digests)
    if not (independent := len(set(families)) >= MIN_FRAMES):
        log.warning("the images all show nearly the same scene: photograph more parts if you can")
    if not independent or len(_free(families, known_good)) < _MIN_HELD_OUT:
        independent, originals = False, _first_of_each(digests)
        families = originals
    if len(free := _free(families, known_good)) < _MIN_HELD_OUT:
        raise TrainingError(
            f"gamma is set on photos that are not given as known good, and there are {len(free)}: "
            "give only the photos that were taken for defects as known good"
        )
    kept = known_good.union(_free(originals, known_good))
    if len(kept) < len(digests):
        log.info("left out %d copies and near copies of other images", len(digests) - len(kept))
    if (parts := len({families[index] for index in kept})) < len(kept):
        log.info("%d images are versions of %d photos; each stays on one side", len(kept), parts)
    random = np.random.default_rng(seed)
    held_out = _in_runs(free, _held_out_count(len(free), share, most), random)
    train = [i for i in sorted(kept) if families[i] not in held_out]
    return Split(random.permutation(train).tolist(), sorted(held_out), independent)


def split_rows(rows: int, share: float, most: int, seed: int) -> Split:
    """At random. Equal rows are ordinary in a table, and all of them count."""
    if rows < MIN_FRAMES:
        raise TrainingError(f"found only {rows} usable row(s): training needs {MIN_FRAMES} or more")
    order = np.random.default_rng(seed).permutation(rows).tolist()
    count = _held_out_count(rows, share, most)
    return Split(order[count:], order[:count])


def _held_out_count(total: int, share: float, most: int) -> int:
    return max(_MIN_HELD_OUT, min(round(share * total), most))


def _check_enough(digests: Sequence[str]) -> None:
    if (unique := len(set(digests))) < MIN_FRAMES:
        what = "identical copies of " if unique < len(digests) else ""
        raise TrainingError(
            f"found only {what}{unique} image(s): training needs photos of at least "
            f"{MIN_FRAMES} different good parts, and does best with 100 or more"
        )


def _first_of_each(digests: Sequence[str]) -> list[int]:
    first: dict[str, int] = {}
    return [first.setdefault(digest, index) for index, digest in enumerate(digests)]


def _free(groups: Sequence[int], known_good: frozenset[int]) -> list[int]:
    """The groups that hold no known good frame."""
    return sorted(set(groups) - {groups[index] for index in known_good})


def _in_runs(frames: list[int], count: int, random: np.random.Generator) -> set[int]:
    """Neighbours in a recording resemble each other even where they are not near copies."""
    runs, chosen = min(_RUNS, count), set[int]()
    for stretch, run in zip(
        np.array_split(frames, runs), np.array_split(np.arange(count), runs), strict=True
    ):
        start = random.integers(len(stretch) - len(run) + 1)
        chosen.update(stretch[start : start + len(run)].tolist())
    return chosen
