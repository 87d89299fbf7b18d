"""The further parts of the score, each weighed against the cells'."""

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.clusters import CLUSTERS, Clusters
from runtime.scoring.manifold import Placement
from runtime.scoring.outliers import spread
from runtime.scoring.parts.base import Part
from runtime.scoring.parts.frame import WholeFrame
from runtime.scoring.parts.gaussians import Gaussians
from runtime.scoring.parts.places import Places
from runtime.scoring.parts.variety import Variety, variety
from training.checkpoint import Checkpoint

_LEAST_SPREAD = 0.03  # of the residual: frames that were learnt understate how good parts differ
_MAIN_AXES = tuple(range(-8, 0))  # whitening leaves a backbone's main axes last
_NORMAL_RANGE = 2.563  # deviations from the 10% to the 90% quantile
_LEAST_VARIETY_SCALE = 0.06  # of the variety itself


def further_parts(
    run: Checkpoint, placed: list[Placement], cell_scores: Floats, reserved: list[Floats]
) -> tuple[list[Part], dict[str, bytes]]:
    """The parts and their files. `placed` and `cell_scores` are of the training frames.

    `reserved` has the cells' scores of each rare variant's frames that were not learnt.
    """
    weights, k = run.settings.score.parts, run.sample_size - run.design.latent_size
    nats = max(spread(cell_scores), _LEAST_SPREAD * k)  # Eq. 7 falls by about k log ρ
    parts, files = list[Part](), {}
    gaps = (max(0.0, float(np.median(cell_scores) - np.median(each))) for each in reserved)
    frame = WholeFrame(weight=weights.frame * nats, allowances=(0, *gaps))
    for part in (Places(weight=weights.places * nats), frame):
        if part.name in run.gaussians:
            parts.append(part)
            files[part.files[0]] = Gaussians(**_arrays(run, part.name)).as_bytes()
    if weights.variety:
        parts.append(_variety(placed, weights.variety))
    return parts, files


def cluster_files(run: Checkpoint) -> dict[str, bytes]:
    if not run.design.scoring.clusters:
        return {}
    return {CLUSTERS: Clusters(**_arrays(run, "clusters")).as_bytes()}


def _arrays(run: Checkpoint, name: str) -> dict[str, Floats]:
    return {key: values.numpy() for key, values in run.gaussians[name].items()}


def _variety(placed: list[Placement], weight: float) -> Variety:
    """From quantiles, so that an empty fixture among the photos does not widen it."""
    varieties = [variety(x, _MAIN_AXES) for batch in placed for x in batch.x]
    low, centre, high = np.quantile(varieties, [0.1, 0.5, 0.9], axis=0)
    scale = np.maximum((high - low) / _NORMAL_RANGE, _LEAST_VARIETY_SCALE * centre + 1e-3)
    return Variety(axes=_MAIN_AXES, centre=centre.tolist(), scale=scale.tolist(), weight=weight)
