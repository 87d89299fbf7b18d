"""What the patch kind learns of whole frames: which places are hard, and the mix of cells."""

from itertools import cycle, islice

import numpy as np

from runtime.arrays import Floats
from runtime.model.manifest import FEATURES, Design
from runtime.scoring.manifold import Manifold
from runtime.scoring.variety import Layout, variety
from runtime.scoring.weighting import Weighting
from training.checkpoint import Checkpoint
from training.data.augmentation import moved

_VIEWS = 40
_NORMAL_RANGE = 2.563  # deviations from the 10% to the 90% quantile
_LEAST_SCALE = 0.06  # of the variety itself: a few photos understate how good parts differ


def with_places(manifold: Manifold, run: Checkpoint) -> Design:
    """The gains are fitted to moved frames, so that a part may still wander."""
    design, settings, random = run.design, run.settings, np.random.default_rng(0)
    if design.preprocessing.input == "row" or not (
        settings.score.position or settings.score.layout
    ):
        return design
    frames = run.fit.values.numpy()
    views = (
        moved(frame, design.preprocessing, settings.data.shift, settings.data.rotation, random)
        for frame in islice(cycle(frames), _VIEWS)
    )
    norms = [manifold.place(view[None]).residual_norm[0] for view in views]
    cells = (design.samples(frame[None], manifold.graphs[FEATURES]) for frame in frames)
    varieties = [variety(x)[0] for x in cells]
    gains = _cell_gains(np.mean(norms, axis=0), settings.score.position)
    fitted = {  # a new weighting, since a copy would keep the gains that it has cached
        "weighting": Weighting(**dict(design.scoring.weighting.model_dump(), cell_gains=gains)),
        "layout": _layout(np.array(varieties), settings.score.layout),
    }
    return design.model_copy(update={"scoring": design.scoring.model_copy(update=fitted)})


def _cell_gains(usual: Floats, power: float) -> tuple[float, ...]:
    gains = (usual.mean() / np.maximum(usual, usual.mean() / 4)) ** power
    return tuple(round(gain, 4) for gain in gains.tolist())


def _layout(varieties: Floats, weight: float) -> Layout:
    """From quantiles, so that an empty fixture among the photos does not widen it."""
    low, centre, high = np.quantile(varieties, [0.1, 0.5, 0.9], axis=0)
    scale = np.maximum((high - low) / _NORMAL_RANGE, _LEAST_SCALE * centre + 1e-3)
    return Layout(centre=centre.tolist(), scale=scale.tolist(), weight=weight)
