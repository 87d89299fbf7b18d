"""All that export fits, through the graphs that the line runs. Each frame passes them once."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from runtime.arrays import Array, Floats
from runtime.scoring.design import Design
from runtime.scoring.geometry import Coordinates, FittedDensity
from runtime.scoring.manifold import Manifold, Placement
from runtime.scoring.parts.base import Part
from runtime.scoring.score import Score
from training.checkpoint import Checkpoint

from .densities import fit_density
from .errors import ExportError
from .parts import cluster_files, further_parts
from .weighting import with_gains

_FIT_SAMPLES = 5000


@dataclass(frozen=True)
class Fitted:
    design: Design
    density: FittedDensity
    parts: list[Part]
    files: dict[str, bytes]  # of the parts and the clusters
    score: Score
    fit_scores: Floats  # the samples' part alone; the further parts know these frames by heart

    def scores(self, frames: Array) -> tuple[Floats, Floats]:
        """The frames' log densities, and the samples' part of them."""
        scores = [s for b in _batches(self.design, frames) for s in self.score(b).frames]
        return np.array([sum(s.terms) for s in scores]), np.array([sum(s.gpnd) for s in scores])


def fit(run: Checkpoint, unweighted: Manifold) -> Fitted:
    """The residuals' gains, then the densities, and then the weights of the further parts."""
    manifold = Manifold(design := with_gains(run, unweighted.graphs), unweighted.graphs)
    placed = [manifold.place(batch) for batch in _batches(design, run.fit.values.numpy())]
    density = _density(manifold, placed, run)
    own_files = cluster_files(run)
    alone = Score(manifold, density, (), own_files)

    def own_part(batches: Iterable[Placement]) -> Floats:
        return np.concatenate([alone.of_placed(batch)[0].sum(axis=1) for batch in batches])

    own = own_part(placed)
    reserved = [own_part(manifold.place(f[None]) for f in r.values.numpy()) for r in run.reserved]
    parts, files = further_parts(run, placed, own, reserved)
    files |= own_files
    return Fitted(design, density, parts, files, Score(manifold, density, parts, files), own)


def _batches(design: Design, frames: Array) -> list[Array]:
    size = design.batch_size
    return [frames[start : start + size] for start in range(0, len(frames), size)]


def _density(manifold: Manifold, placed: list[Placement], run: Checkpoint) -> FittedDensity:
    random, each = np.random.default_rng(0), max(1, _FIT_SAMPLES // len(run.fit.sources))
    drawn = [_drawn(manifold, batch, each, random) for batch in placed]
    parts = ([getattr(at, name) for at in drawn] for name in ("z", "singular_values", "rho"))
    at = Coordinates(*(np.concatenate(part).reshape(-1, *part[0].shape[2:]) for part in parts))
    if not all(np.isfinite(values).all() for values in vars(at).values()):
        raise ExportError("the networks give values that are not finite: train again")
    return fit_density(at, run.sample_size - run.design.latent_size)


def _drawn(
    manifold: Manifold, placed: Placement, count: int, random: np.random.Generator
) -> Coordinates:
    """Ordinary samples of each frame, where the shortlist holds only its worst."""
    if placed.z.shape[1] == 1:
        return placed.exact
    chosen = random.permutation(placed.z.shape[1])[:count]
    return manifold.coordinates(placed.z[:, chosen], placed.residual[:, chosen])
