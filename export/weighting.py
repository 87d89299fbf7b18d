"""The gains of the cells' residuals. Some looks and some places are always harder to rebuild.

Moved views of the training frames show which, so that a part may still wander.
"""

from collections.abc import Iterator, Mapping
from itertools import cycle, islice
from typing import Any

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.design import DECODER, ENCODER, FEATURES, Design
from runtime.scoring.engine import Graph
from runtime.scoring.kinds import Patches
from runtime.scoring.weighting import LookGain, Weighting
from training.checkpoint import Checkpoint
from training.data.augmentation import moved

_VIEWS = 40
_LOOK_CELLS = 40_000
_RIDGE = 0.01  # the whitened values have a mean variance of 1
_RANGE = (0.001, 0.999)  # quantiles of the good cells' gains
_MOST_PLACE_RATIO = 4


def with_gains(run: Checkpoint, graphs: Mapping[str, Graph]) -> Design:
    design, score = run.design, run.settings.score
    if not isinstance(design, Patches):
        return design
    if score.look:
        design = _reweighted(design, look_gain=look_gain(_views(run, design, graphs), score.look))
    if score.position:
        residuals = (design.residual(*view)[0] for view in _views(run, design, graphs))
        usual = np.mean([np.linalg.norm(residual, axis=-1) for residual in residuals], axis=0)
        ratios = usual.mean() / np.maximum(usual, usual.mean() / _MOST_PLACE_RATIO)
        design = _reweighted(design, cell_gains=_rounded(ratios**score.position))
    return design


def _views(
    run: Checkpoint, design: Patches, graphs: Mapping[str, Graph]
) -> Iterator[tuple[Floats, Floats]]:
    """Each view's (1, P, m) cells and their f(z)."""
    random = np.random.default_rng(0)
    for frame in islice(cycle(run.fit.values.numpy()), _VIEWS):
        view = moved(frame, design.preprocessing, run.settings.data, random)
        x = design.samples(view[None], graphs[FEATURES])
        yield x, graphs[DECODER](graphs[ENCODER](x[0]))[None]


def look_gain(views: Iterator[tuple[Floats, Floats]], power: float) -> LookGain:
    """The residual's norm that f(z) predicts, by ridge regression on its log, to the −`power`."""
    random, drawn = np.random.default_rng(0), []
    for (x,), (look,) in views:
        chosen = random.permutation(len(x))[: _LOOK_CELLS // _VIEWS]
        drawn.append((look[chosen], np.linalg.norm(x - look, axis=1)[chosen]))
    looks, norms = (np.concatenate(each) for each in zip(*drawn, strict=True))
    centred, wanted = looks - looks.mean(axis=0), -power * np.log(norms + 1e-6)
    gram = centred.T @ centred + _RIDGE * len(looks) * np.eye(looks.shape[1])
    slopes = np.linalg.solve(gram, centred.T @ (wanted - wanted.mean()))
    low, high = np.quantile(centred @ slopes, _RANGE)
    intercept = -looks.mean(axis=0) @ slopes
    return LookGain(slopes=_rounded(slopes, 6), intercept=intercept, limits=(low, high))


def _rounded(values: Floats, digits: int = 4) -> tuple[float, ...]:
    return tuple(round(value, digits) for value in values.tolist())


def _reweighted(design: Patches, **changes: Any) -> Patches:
    # Not `model_copy`, which would keep the gains that the weighting has cached.
    weighting = Weighting.model_validate(design.scoring.weighting.model_dump() | changes)
    scoring = design.scoring.model_copy(update={"weighting": weighting})
    return design.model_copy(update={"scoring": scoring})
