"""Fitting a variant's stamp: what it looks like, how much it disturbs, and where it may lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.kinds import Patches
from runtime.scoring.lessons.matrix import Matrix, unit
from runtime.scoring.lessons.stamps import OpenStamp, Stamp, answers, best_match, moved, on_grid
from runtime.scoring.outliers import spread

from ..example import Example

_WORST = 8  # cells, whose mean is a photo's peak
_APART = 3  # spreads of the site's peaks; a fainter stamp is left to the directions
_ROOM = 1.5  # a stamp's cells end this far below the site's peaks, in variance
_LEAST_EXCESS = 0.15  # less is the chance of a few photos
_LEAST_MATCH = 1 / 4  # of the median photo's
_REACH, _SLACK = 1.5, 2  # times as far as any photo had it, and cells beyond that
_GROUND_RANK = 24


@dataclass(frozen=True)
class StampLearner:
    design: Patches
    site: Sequence[Example]  # good photos with no stamp

    def new(self, photos: Sequence[Example]) -> Stamp | None:
        """If most of the photos have a few cells that stand out far more than any at the site."""
        peaks, usual = _contrasts(photos), _contrasts(self.site)
        if np.median(peaks) < np.median(usual) + _APART * spread(-usual):
            return None
        worst = [r[np.argsort(norm)[-_WORST:]] for r, norm in (p.residuals for p in photos)]
        look = unit(np.mean(worst, axis=(0, 1)))
        shown = [answers(each.residuals[0], look, self.design) for each in photos]
        excess, whole = shown[np.argsort(peaks)[len(peaks) // 2]], self.design.grid
        for _ in range(2):
            shifts = np.array([best_match(each, excess, whole)[0] for each in shown])
            shifts -= np.median(shifts, axis=0)
            excess = self._excess(photos, list(shifts))
        if not (match := np.median([best_match(each, excess, whole)[1] for each in shown])) > 0:
            return None
        places, looks = self._ground
        return Stamp(
            look=Matrix.of(look),
            excess=Matrix.of(excess),
            reach=self._reach(list(shifts)),
            least=_LEAST_MATCH * match,
            ground_places=places,
            ground_looks=looks,
        )

    def added_to(self, stamp: Stamp, count: int, photos: Sequence[Example]) -> Stamp:
        """`stamp` was learnt from `count` photos. It is sought everywhere in the new ones."""
        known = OpenStamp(stamp.model_copy(update={"reach": self.design.grid}))
        found = {each: known.find(each.residuals[0], self.design) for each in photos}
        if not (shifts := {each: shift for each, shift in found.items() if shift is not None}):
            return stamp
        both = known.excess, self._excess(list(shifts), list(shifts.values()))
        excess = Matrix.of(np.average(both, axis=0, weights=(count, len(shifts))))
        reach = np.maximum(self._reach(list(shifts.values())), stamp.reach).tolist()
        return stamp.model_copy(update={"excess": excess, "reach": tuple(reach)})

    def _reach(self, shifts: Sequence[Floats]) -> tuple[int, int]:
        farthest = np.ceil(_REACH * np.abs(shifts).max(axis=0)).astype(int)
        down, across = np.minimum(farthest + _SLACK, self.design.grid).tolist()
        return down, across

    def _excess(self, photos: Sequence[Example], shifts: Sequence[Floats]) -> Floats:
        """Beyond the site's cells, after allowing for a variant whose cells are all worse."""
        own, usual = _norms(photos), _norms(self.site)
        usual *= max(np.median(own) / np.median(usual), 1)
        beyond = (on_grid(each, self.design) for each in own**2 - np.mean(usual**2, axis=0))
        mean = np.mean([moved(grid, -by) for grid, by in zip(beyond, shifts, strict=True)], axis=0)
        excess = mean / np.median(_peaks(usual)) ** 2
        return np.where(excess < _LEAST_EXCESS, 0, _ROOM * excess).astype(np.float32)

    @cached_property
    def _ground(self) -> tuple[Matrix, Matrix]:
        cells = (each.rebuilt.x[0].astype(np.float32) for each in self.site)
        mean = np.divide(sum(cells), len(self.site))
        looks = np.linalg.eigh(mean.T @ mean)[1][:, -_GROUND_RANK:]
        return Matrix.of(mean @ looks), Matrix.of(looks.T)


def _norms(photos: Sequence[Example]) -> Floats:
    return np.array([each.residuals[1] for each in photos])


def _peaks(norms: Floats) -> Floats:
    return np.asarray(np.sort(norms)[:, -_WORST:].mean(axis=1))


def _contrasts(photos: Sequence[Example]) -> Floats:
    """By how much each photo's worst cells exceed its typical one."""
    norms = _norms(photos) + 1e-12
    return np.asarray(np.log(_peaks(norms) / np.median(norms, axis=1)))
