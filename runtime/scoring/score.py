"""A frame's score: a list of named parts that add up, of which GPND on the samples is the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats
from ..stopwatch import Stopwatch
from ..verdicts import passes
from .geometry import FittedDensity
from .kinds import Patches
from .manifold import Manifold
from .parts.base import Finding, Judge, Part

_LEAST_SHARE = 0.1  # of the costliest part


@dataclass(frozen=True)
class FrameScore:
    gpnd: tuple[float, float, float]  # the samples' latent, volume and perpendicular terms
    findings: dict[str, Finding]  # of every part, from the most local to the widest

    @property
    def parts(self) -> dict[str, float]:
        return {name: finding.log_density for name, finding in self.findings.items()}

    @property
    def terms(self) -> tuple[float, float, float]:
        """The same sum by Eq. 5. The further parts judge where good samples lie, as p(z) does."""
        latent, volume, perpendicular = self.gpnd
        _samples, *further = self.parts.values()
        return latent + sum(further), volume, perpendicular

    def suspect(self, usual: float, gamma: float) -> str:
        """The most local part that would reject the frame alone, or else the one that costs most.

        A part that another dwarfs is passed over. `usual` is a good frame's score, nearly all of
        which is the first part's.
        """
        costs = {name: -log_density for name, log_density in self.parts.items()}
        costs[first := next(iter(costs))] += usual
        most = max(costs.values())
        enough = min(max(usual - gamma, _LEAST_SHARE * most), most)
        return next((name for name, cost in costs.items() if cost >= enough), first)  # NaN: none


@dataclass(frozen=True)
class Scores:
    frames: list[FrameScore]
    samples: Floats  # (B, P) log densities, for the heat map
    residual: Floats  # (B, P, m)

    def heat(
        self, suspects: Sequence[str], gamma: float, pass_mark: float, heat_scale: float
    ) -> Floats:
        """(B, P), 1 at γ. Where a further part flags a frame, the heat shows that part too."""
        heat = 1 + (gamma - self.samples) / heat_scale
        for own, frame, suspect in zip(heat, self.frames, suspects, strict=True):
            by_cell = frame.findings[suspect].by_cell
            if by_cell and not passes(sum(frame.terms), pass_mark):
                own -= by_cell() / heat_scale
        return heat


class Score:
    def __init__(
        self,
        manifold: Manifold,
        density: FittedDensity,
        parts: Sequence[Part],
        files: Mapping[str, bytes],
    ) -> None:
        self.manifold, self._density, design = manifold, density, manifold.design
        self._judges: dict[str, Judge] = {}
        for part in parts:
            assert isinstance(design, Patches)
            self._judges[part.name] = part.open(design, files)

    @np.errstate(all="ignore")  # an overflow ends as a score that is not finite
    def __call__(self, values: Array, watch: Stopwatch | None = None) -> Scores:
        """`values` is B prepared frames, stacked."""
        placed = self.manifold.place(values, watch)
        terms, samples = self.manifold.scores(placed, self._density)
        frames = list(map(self._frame, terms.tolist(), samples, placed.x))
        return Scores(frames, samples, placed.residual)

    def _frame(self, terms: list[float], samples: Floats, x: Floats) -> FrameScore:
        """Raises the frame's (P,) `samples` in place, if its variant has an allowance."""
        latent, volume, perpendicular = terms
        further = {name: judge(x) for name, judge in self._judges.items()}
        if allowance := sum(finding.allowance for finding in further.values()):
            perpendicular += allowance
            samples += allowance
        own = {self.manifold.design.sample_part: Finding(latent + volume + perpendicular)}
        return FrameScore((latent, volume, perpendicular), own | further)
