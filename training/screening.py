"""Defective photos among the good ones, found before the networks learn to reconstruct them."""

import logging

import numpy as np
import torch
from torch import Tensor

from runtime.arrays import Array, Floats
from runtime.scoring.outliers import deviations_below

from .assembly import networks_for
from .data.dataset import Dataset
from .networks.loop import Trainer
from .settings import Settings

_SCOUT_STEPS = 300  # enough to learn what is common, and too few to learn a stray by heart
_UNUSUAL = 2.3  # robust deviations; at 1.5, the good frames that show dust or rare poses go too

log = logging.getLogger("gpnd")


def screen(pool: Tensor, dataset: Dataset, settings: Settings) -> None:
    """Overwrite the unusual frames' views in the (views, P, m) `pool` with other views."""
    frames = np.arange(len(pool)) % len(dataset.split.train)  # of each view
    scores = np.bincount(frames, _scout_scores(pool, settings)) / np.bincount(frames)
    if not len(unusual := _unusual(scores, settings.data.screen)):
        return
    dropped = torch.from_numpy(np.isin(frames, unusual))
    pool[dropped] = pool[(~dropped).nonzero()[: int(dropped.sum()), 0]]
    worst = dataset.load([dataset.split.train[frame] for frame in unusual])
    names = ", ".join(frame.source for frame in worst)
    log.info("not learning from %d unusual image(s), worst first: %s", len(unusual), names)


def _unusual(scores: Floats, most: float) -> Array:
    """Indices, worst first, and no more than the share `most`."""
    lowest = np.argsort(scores)[: int(most * len(scores))]
    return lowest[deviations_below(scores)[lowest] > _UNUSUAL]


def _scout_scores(pool: Tensor, settings: Settings) -> Floats:
    """Minus the log of each view's worst residuals, under briefly trained networks."""
    brief = settings.changed(steps=min(_SCOUT_STEPS, settings.schedule.steps))
    scout = Trainer(networks_for(brief, pool.shape[2]), pool.flatten(0, 1))
    list(scout.rounds("screening"))
    errors = scout.errors(torch.arange(len(scout.pool))).view(len(pool), -1)
    worst = errors.topk(min(settings.score.worst, pool.shape[1])).values.sqrt().mean(dim=1)
    scores: Floats = -worst.clamp(min=1e-12).log().cpu().numpy()
    return scores
