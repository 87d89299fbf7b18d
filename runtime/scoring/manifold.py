"""The graphs at work: from prepared frames to coordinates on the decoder's manifold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, Floats
from ..stopwatch import Stopwatch
from .design import DECODER, DECODER_JVP, ENCODER, FEATURES, Design
from .engine import Graph, Relay
from .geometry import Coordinates, FittedDensity, tangent_geometry


@dataclass(frozen=True)
class Rebuilt:
    """B frames of P samples, after the autoencoder."""

    x: Floats  # (B, P, m)
    z: Floats  # (B, P, n)
    residual: Floats  # (B, P, m)
    residual_norm: Floats  # (B, P)
    jacobian_t: Floats | None  # if it came with f(z)
    cells: Floats | None = None  # see `Design.described`


@dataclass(frozen=True)
class Placement:
    """B frames of P samples, of which each frame's K largest residuals are placed exactly."""

    x: Floats  # (B, P, m)
    z: Floats  # (B, P, n)
    residual: Floats  # (B, P, m)
    residual_norm: Floats  # (B, P)
    shortlist: Array  # (B, K) indices into P
    exact: Coordinates  # (B, K)
    cells: Floats | None = None


class Manifold:
    def __init__(self, design: Design, graphs: Mapping[str, Graph]) -> None:
        self.design, self.graphs = design, graphs

    @classmethod
    def open(
        cls, design: Design, files: Mapping[str, bytes], provider: str, threads: int | None
    ) -> Self:
        names = design.graph_names
        return cls(design, {name: Graph(files[name], provider, threads) for name in names})

    def place(self, values: Array) -> Placement:
        """`values` is B prepared frames, stacked."""
        return self.shortlisted(self.rebuild(values))

    @np.errstate(all="ignore")  # an overflow ends as a score that is not finite
    def rebuild(self, values: Array, watch: Stopwatch | None = None) -> Rebuilt:
        watch, relay, graphs = watch or Stopwatch(), Relay(), self.graphs
        x, cells = self.design.described(values, lambda tile: relay(graphs[FEATURES], tile))
        watch.lap("features")
        z = relay(graphs[ENCODER], x.reshape(-1, x.shape[-1]))
        if x.shape[1] == 1:  # every sample needs its Jacobian, and that graph gives f(z) as well
            watch.lap("autoencoder")
            reconstruction, jacobian_t = self._linearised(z, watch)
        else:
            reconstruction, jacobian_t = relay(graphs[DECODER], z), None
        residual = self.design.residual(x, reconstruction.reshape(x.shape))
        z, norm = z.reshape(*x.shape[:2], -1), np.sqrt(np.vecdot(residual, residual))
        watch.lap("autoencoder")
        return Rebuilt(x, z, residual, norm, jacobian_t, cells)

    @np.errstate(all="ignore")
    def shortlisted(
        self,
        rebuilt: Rebuilt,
        watch: Stopwatch | None = None,
        unexplained: Callable[[Floats], Floats] = np.asarray,
    ) -> Placement:
        """`unexplained` gives what lessons leave of the shortlist's (B, K, m) residuals."""
        z, residual, norm = rebuilt.z, rebuilt.residual, rebuilt.residual_norm
        largest = np.argsort(norm, axis=1, kind="stable")[:, ::-1]  # NaN first
        shortlist = largest[:, : self.design.scoring.shortlist]
        chosen = np.arange(len(z))[:, None], shortlist
        exact = self.coordinates(
            z[chosen], unexplained(residual[chosen]), watch, rebuilt.jacobian_t
        )
        return Placement(rebuilt.x, z, residual, norm, shortlist, exact, rebuilt.cells)

    def _linearised(self, z: Floats, watch: Stopwatch) -> list[Floats]:
        """f(z), (P, m), and Jᵀ, (P, n, m), for (P, n) latents."""
        basis = np.eye(z.shape[1], dtype=np.float32)[None].repeat(len(z), axis=0)
        outputs = self.graphs[DECODER_JVP].run(z, basis)
        watch.lap("jacobian")
        return outputs

    def coordinates(
        self,
        z: Floats,
        residual: Floats,
        watch: Stopwatch | None = None,
        jacobian_t: Floats | None = None,
    ) -> Coordinates:
        """Exact, through the Jacobian, for (B, K) samples."""
        watch = watch or Stopwatch()
        if jacobian_t is None:
            jacobian_t = self._linearised(z.reshape(-1, z.shape[-1]), watch)[1]
        residual = residual.reshape(len(jacobian_t), -1)
        singular_values, rho = tangent_geometry(jacobian_t, residual, self.design.scoring.project)
        watch.lap("svd")
        z = z.astype(np.float64)
        return Coordinates(z, singular_values.reshape(z.shape), rho.reshape(z.shape[:2]))

    @np.errstate(all="ignore")
    def scores(self, placed: Placement, density: FittedDensity) -> tuple[Floats, Floats]:
        """The frames' (B, 3) terms, and the samples' (B, P) log densities for the heat map."""
        terms = density.terms(placed.exact, self.design.scoring.weights)
        if placed.z.shape[1] == 1:
            return terms[:, 0], terms.sum(axis=-1)
        samples = self._estimates(placed, density)
        np.put_along_axis(samples, placed.shortlist, terms.sum(axis=-1), axis=1)
        return self._mean_of_worst(terms), samples

    def _mean_of_worst(self, terms: Floats) -> Floats:
        """A frame's score, from the (B, K, 3) terms of its shortlist. NaN counts as the worst."""
        order = np.argsort(np.fmax(terms.sum(axis=-1), -np.inf), axis=1, kind="stable")
        worst = order[:, : self.design.scoring.worst, None]
        mean: Floats = np.take_along_axis(terms, worst, axis=1).mean(axis=1)
        return mean

    def _estimates(self, placed: Placement, density: FittedDensity) -> Floats:
        """With no Jacobian of their own, samples borrow the shortlist's mean S and ρ/‖r‖."""
        exact, chosen = placed.exact, (np.arange(len(placed.z))[:, None], placed.shortlist)
        share = exact.rho.sum(axis=1) / np.maximum(placed.residual_norm[chosen].sum(axis=1), 1e-30)
        rho = placed.residual_norm * share[:, None]
        singular_values = exact.singular_values.mean(axis=1, keepdims=True)
        everywhere = Coordinates(placed.z, singular_values, rho)
        scores: Floats = density.terms(everywhere, self.design.scoring.weights).sum(axis=-1)
        return scores
