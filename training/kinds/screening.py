"""Which photos to learn: a rare variant of the product, but not a defect among the good ones."""

import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from torch import Tensor

from runtime.arrays import Array, Floats
from runtime.scoring.outliers import FAR, deviations_below

from ..assembly import networks_for
from ..data.dataset import Dataset
from ..networks.loop import Trainer
from ..settings import Settings

_REMOTE = 3.0  # times the median frame's distance from the centre of all
_PLAIN = 0.75  # of the median frame's variety of cells; good photos stay above 0.9
_FEWEST_PARTS = 3  # that make a variant
_MOST_VARIANTS = 4  # beside the main one; each costs time on the line
_SCOUT_STEPS = 300  # enough to learn what is common, and too few to learn a stray by heart
_SCOUT_CELLS = 4  # a view's worst

log = logging.getLogger("gpnd")


def worth_learning(
    raw: Tensor,
    whiten: Callable[[Tensor], Tensor],
    frames: Sequence[int],
    dataset: Dataset,
    settings: Settings,
) -> list[list[int]]:
    """`frames` by variant, the main one first and without its strays.

    `raw` is (frames, views, P, m), from before `whiten`.
    """
    indices, families = np.array(frames), np.array(dataset.families)[frames]
    means, vouched = raw.mean(dim=(1, 2)).cpu().numpy(), np.isin(indices, list(dataset.known_good))
    empty = _look_empty(raw, means) & ~vouched & bool(settings.data.screen)
    if empty.any():
        log.info("not learning from photos that look empty: %s", _names(dataset, indices[empty]))
    rest = np.flatnonzero(~empty)
    rare = [rest[members] for members in rare_variants(means[rest], families[rest])]
    for members in rare:
        names = _names(dataset, indices[members[:3]])
        log.info("learning %d photos as a variant of the product, such as %s", len(members), names)
    main = np.setdiff1d(rest, np.concatenate([[], *rare])).astype(int)
    if settings.data.screen:
        cells = whiten(raw[main].flatten(0, 2)).view(len(main), *raw.shape[1:])
        strays = main[_unusual(_scout_scores(cells, settings), vouched[main], settings.data.screen)]
        if len(strays):
            names = _names(dataset, indices[strays])
            log.info("not learning from %d unusual image(s), worst first: %s", len(strays), names)
        main = np.setdiff1d(main, strays)
    return [indices[members].tolist() for members in (main, *rare)]


def rare_variants(means: Floats, families: Array) -> list[Array]:
    """Groups of frames that are far from most, and much nearer to each other. Largest first.

    `means` is each frame's mean cell. A defect hardly moves it, and copies of a photo count once.
    """
    remoteness, remote = _remoteness(means)
    far = np.flatnonzero(remote)
    alike = cdist(means[far], means[far]) < np.minimum.outer(remoteness[far], remoteness[far]) / 2
    count, labels = connected_components(alike)
    groups = sorted((far[labels == label] for label in range(count)), key=len, reverse=True)
    return [g for g in groups if len(set(families[g])) >= _FEWEST_PARTS][:_MOST_VARIANTS]


def _remoteness(means: Floats) -> tuple[Floats, Array]:
    """Each frame's distance from the centre of all, and whether that is far."""
    distances = np.linalg.norm(means - np.median(means, axis=0), axis=1)
    return distances, distances > _REMOTE * np.median(distances)


def _look_empty(raw: Tensor, means: Floats) -> Array:
    """An empty fixture has only ordinary cells, so no autoencoder finds it. But they are alike."""
    variety = raw.var(dim=2).sum(dim=-1).mean(dim=1).sqrt().cpu().numpy()
    plain: Array = _remoteness(means)[1] & (variety < _PLAIN * np.median(variety))
    return plain


def _names(dataset: Dataset, frames: Array) -> str:
    return ", ".join(frame.source for frame in dataset.load(frames.tolist()))


def _unusual(scores: Floats, vouched: Array, most: float) -> Array:
    """Indices, worst first, and no more than the share `most`.

    Only far ones: the next are good frames with dust or a rare pose, which teach the most.
    """
    order = np.argsort(scores)
    lowest = order[~vouched[order]][: int(most * len(scores))]
    unusual: Array = lowest[deviations_below(scores)[lowest] > FAR]
    return unusual


def _scout_scores(cells: Tensor, settings: Settings) -> Floats:
    """Minus the log of each frame's worst residuals, under briefly trained networks."""
    brief = settings.changed(steps=min(_SCOUT_STEPS, settings.schedule.steps))
    scout = Trainer(networks_for(brief, cells.shape[-1]), cells.flatten(0, 2))
    list(scout.rounds("screening"))
    errors = scout.errors(torch.arange(len(scout.pool))).view(cells.shape[:3])
    worst = errors.topk(min(_SCOUT_CELLS, cells.shape[2])).values.sqrt().mean(dim=2)
    scores: Floats = -worst.clamp(min=1e-12).log().mean(dim=1).cpu().numpy()
    return scores
