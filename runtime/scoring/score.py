"""A frame's score: a list of named parts that add up, of which GPND on the samples is the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Floats
from ..stopwatch import Stopwatch
from ..verdicts import passes
from .clusters import CLUSTERS, Clusters
from .geometry import FittedDensity
from .kinds import Patches
from .lessons import NO_LESSONS, TAUGHT, Explained, Lessons
from .lessons.defects import Match
from .lessons.tints import Tint
from .lessons.variants import OpenVariant, Scale
from .manifold import Manifold, Placement, Rebuilt
from .parts.base import Finding, Judge, Part

_LEAST_SHARE = 0.1  # of the costliest part


@dataclass(frozen=True)
class FrameScore:
    gpnd: tuple[float, float, float]  # the samples' latent, volume and perpendicular terms
    findings: dict[str, Finding]  # of every part, from the most local to the widest
    match: Match | None = None  # among the taught defects

    @property
    def parts(self) -> dict[str, float]:
        return {name: finding.log_density for name, finding in self.findings.items()}

    @property
    def terms(self) -> tuple[float, float, float]:
        """The same sum by Eq. 5. The further parts judge where good samples lie, as p(z) does."""
        latent, volume, perpendicular = self.gpnd
        if len(self.findings) == 1:
            return self.gpnd
        _samples, *further = self.parts.values()
        return latent + sum(further), volume, perpendicular

    def suspect(self, usual: float, gamma: float) -> str:
        """The most local part that would reject the frame alone, or else the one that costs most.

        A part that another dwarfs is passed over. `usual` is a good frame's score, nearly all of
        which is the first part's.
        """
        if len(self.findings) == 1:
            return next(iter(self.findings))
        costs = {name: -log_density for name, log_density in self.parts.items()}
        costs[first := next(iter(costs))] += usual
        most = max(costs.values())
        enough = min(max(usual - gamma, _LEAST_SHARE * most), most)
        return next((name for name, cost in costs.items() if cost >= enough), first)  # NaN: none

    def resembles(self, gamma: float) -> str | None:
        """The nearest taught kind, if it is close, or if the frame would pass without it."""
        if not self.match:
            return None
        decides = passes(sum(self.terms) - self.parts[TAUGHT], gamma)
        return self.match.kind or None if self.match.is_close or decides else None


@dataclass(frozen=True)
class Scores:
    frames: list[FrameScore]
    samples: Floats  # (B, P) log densities, for the heat map
    residual: Floats  # for `Design.located`

    def heat(
        self, suspects: Sequence[str], gamma: float, pass_mark: float, heat_scale: float
    ) -> Floats:
        """(B, P), 1 at γ. A flagged frame's heat also shows its suspect, and taught defects."""
        heat = 1 + (gamma - self.samples) / heat_scale
        for own, frame, suspect in zip(heat, self.frames, suspects, strict=True):
            if not passes(sum(frame.terms), pass_mark):
                for name in {suspect, TAUGHT} & frame.findings.keys():
                    if by_cell := frame.findings[name].by_cell:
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
        self.manifold, self.density, design = manifold, density, manifold.design
        self._clusters = Clusters.from_bytes(files[CLUSTERS]) if design.scoring.clusters else None
        self._judges: dict[str, Judge] = {}
        for part in parts:
            assert isinstance(design, Patches)
            self._judges[part.name] = part.open(design, files)

    def __call__(
        self, values: Array, watch: Stopwatch | None = None, lessons: Lessons = NO_LESSONS
    ) -> Scores:
        """`values` is B prepared frames, stacked. Models that can be taught take one at a time."""
        values, tint = lessons.untinted(values)
        return self.judge(self.manifold.rebuild(values, watch), lessons, watch, tint)

    def of_samples(self, values: Array) -> tuple[Floats, Floats]:
        """(B, 3) terms, the whole score if there is no other part or lesson, and the residuals."""
        terms, _, residual = self.of_placed(self.manifold.place(values))
        return terms, residual

    @np.errstate(all="ignore")
    def of_placed(self, placed: Placement) -> tuple[Floats, Floats, Floats]:
        """The frames' terms, the samples' log densities, and what `Design.located` takes."""
        terms, samples = self.manifold.scores(placed, self.density)
        if placed.cells is not None:
            return terms, samples, np.vecdot(placed.cells, placed.residual[:, None])
        if not self._clusters:
            return terms, samples, placed.residual
        log_density, squares = self._clusters(placed.x[:, 0])
        added = self.manifold.design.scoring.clusters * log_density
        terms[:, 0] += added  # they judge where good samples lie, as p(z) does
        squares = placed.residual**2 + self.density.residual_deviation**2 * squares[:, None]
        return terms, samples + added[:, None], np.sqrt(squares)

    @np.errstate(all="ignore")  # an overflow ends as a score that is not finite
    def judge(
        self,
        rebuilt: Rebuilt,
        lessons: Lessons,
        watch: Stopwatch | None = None,
        tint: Tint | None = None,
    ) -> Scores:
        """`tint` is the one that was undone in the frame's pixels."""
        if not (lessons.variants or lessons.finder):
            return self._scores(self.manifold.shortlisted(rebuilt, watch))
        explained = lessons.explain(rebuilt, self.manifold.design, tint)
        placed = self.manifold.shortlisted(
            explained.rebuilt, watch, lambda residual: explained.left_of(residual[0])[None]
        )
        scores = self._scores(placed)
        (frame,), (samples,) = scores.frames, scores.samples
        return replace(scores, frames=[_with_lessons(lessons, frame, samples, explained)])

    def _scores(self, placed: Placement) -> Scores:
        terms, samples, residual = self.of_placed(placed)
        frames = list(map(self._frame, terms.tolist(), samples, placed.x))
        return Scores(frames, samples, residual)

    def _frame(self, terms: list[float], samples: Floats, x: Floats) -> FrameScore:
        """Raises the frame's (P,) `samples` in place, if its variant has an allowance."""
        latent, volume, perpendicular = terms
        further = {name: judge(x) for name, judge in self._judges.items()}
        if allowance := sum(finding.allowance for finding in further.values()):
            perpendicular += allowance
            samples += allowance
        own = {self.manifold.design.sample_part: Finding(latent + volume + perpendicular)}
        return FrameScore((latent, volume, perpendicular), own | further)


def _with_lessons(
    lessons: Lessons, frame: FrameScore, samples: Floats, explained: Explained
) -> FrameScore:
    if explained.variant:
        frame = _rescaled(frame, samples, explained.variant)
    return with_defects(frame, lessons, explained)


def with_defects(frame: FrameScore, lessons: Lessons, explained: Explained) -> FrameScore:
    if not lessons.finder:
        return frame
    count = explained.rebuilt.residual_norm.size
    finding, match = lessons.finder(explained.worst, frame.parts, count)
    return FrameScore(frame.gpnd, frame.findings | {TAUGHT: finding}, match)


def _rescaled(frame: FrameScore, samples: Floats, variant: OpenVariant) -> FrameScore:
    """On the scale of the other good parts. The frame's (P,) `samples` are changed in place."""
    scales = {name: variant.stored.scales.get(name) or Scale() for name in frame.findings}
    findings = {name: scales[name].of(finding) for name, finding in frame.findings.items()}
    first, (latent, volume, _) = next(iter(findings)), frame.gpnd
    samples[:] = scales[first](samples)
    return FrameScore((latent, volume, findings[first].log_density - latent - volume), findings)
