"""Fitting good lessons."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.kinds import Patches
from runtime.scoring.lessons import Lessons
from runtime.scoring.lessons.matrix import Matrix
from runtime.scoring.lessons.tints import Tint
from runtime.scoring.lessons.variants import MARKS, OpenVariant, Scale, Variant
from runtime.scoring.outliers import spread
from runtime.scoring.score import Score

from ..example import Example, folds
from ..scales import as_columns, fit_scales
from .gates import find_gate
from .stamps import StampLearner

_MOST_DIRECTIONS, _MOST_SHARE = 32, 0.2  # of a cell's m values; the rest are left to find defects
_ORDINARY_SHARE = 0.97  # of good cells; a taught cell that is worse than these is a mark
_NEARLY = 10  # spreads
_KEPT_PHOTOS, _KEPT_CELLS = 10, 6  # against which defects are taught later
_FOLDS, _FEWEST_OTHERS = 5, 3


@dataclass(frozen=True)
class VariantLearner:
    score: Score
    earlier: Sequence[Variant]
    site: Sequence[Example]  # good photos
    tint: Tint | None  # of all the photos that it is given, in which it is undone

    def learn(self, photos: Sequence[Example]) -> Iterator[tuple[Variant, list[Example]]]:
        """Each photo adds to a known variant, or shows a new one, or else shows small marks."""
        for known in self._lessons.variants:
            own = [p for p in photos if self._lessons.variant_of(p.signature, p.tint) is known]
            if known.stored.number != MARKS and own and self._are_nearly_explained(own):
                photos = [each for each in photos if each not in own]
                yield self._variant(known.stored, own), own
        if (new := self._new(photos)) and (own := [p for p in photos if _admits(new, p)]):
            photos = [each for each in photos if each not in own]
            yield self._variant(new.stored, own), own
        if photos:
            yield self._marks(photos), list(photos)

    @cached_property
    def _lessons(self) -> Lessons:
        return Lessons(self.earlier)

    @property
    def _design(self) -> Patches:
        design = self.score.manifold.design
        assert isinstance(design, Patches)
        return design

    def _are_nearly_explained(self, photos: Sequence[Example]) -> bool:
        """A known tint under a new logo passes that tint's gate, and yet is another variant."""
        usual = np.array([sum(each.parts.values()) for each in self.site])
        own = np.median([each.score_under(self.score, self._lessons) for each in photos])
        return bool(own >= np.median(usual) - _NEARLY * spread(usual))

    def _of_no_variant(self, photos: Sequence[Example]) -> list[Example]:
        known = [each for each in self._lessons.variants if each.stored.number != MARKS]
        return [p for p in photos if not any(_admits(each, p) for each in known)]

    def _new(self, photos: Sequence[Example]) -> OpenVariant | None:
        """A tint tells its frames from the others by itself."""
        gate = find_gate(photos, self.site) if photos and not self.tint else None
        if not (gate or self.tint):
            return None
        number = 1 + max((each.number for each in self.earlier), default=MARKS)
        return OpenVariant(
            Variant(number=number, tint=self.tint, gate=gate, directions=self._no_directions)
        )

    @property
    def _no_directions(self) -> Matrix:
        return Matrix.of(self.site[0].signature[:0])

    def _marks(self, photos: Sequence[Example]) -> Variant:
        """They apply to all other frames, whose usual score is kept where it was."""
        known = (each.stored for each in self._lessons.variants if each.stored.number == MARKS)
        # Of the typical site photo, since some may be of a variant, or be strays.
        ordinary = np.median([np.quantile(p.residuals[1], _ORDINARY_SHARE) for p in self.site])
        unusual = [r[norm > ordinary] for r, norm in (each.residuals for each in photos)]
        marks = next(known, Variant(directions=self._no_directions))
        marks = _widened(marks, [each.T @ each for each in unusual], sum(map(len, unusual)))
        name, site = self._design.sample_part, self._of_no_variant(self.site)
        unscaled = _unscaled(marks)
        after = [each.parts_under(self.score, unscaled) for each in site]
        falls = [each.parts[name] - now[name] for each, now in zip(site, after, strict=True)]
        scale = Scale(offset=np.median(falls or 0))
        return marks.model_copy(update={"scales": {name: scale}})

    def _variant(self, variant: Variant, photos: Sequence[Example]) -> Variant:
        gate = OpenVariant(variant)
        others = [each for each in self.site if not _admits(gate, each)]
        site = others if len(others) >= _FEWEST_OTHERS else self.site
        variant = self._stamped(variant, photos, site)
        grams, rows = self._grams(variant, photos), len(self._design.inspected)
        unseen: dict[Example, Lessons] = {}
        for own, rest in folds(photos, _FOLDS):
            alone = not (rest or variant.held_out)  # then its own score is all that there is
            without = _widened(variant, [grams[each] for each in (own if alone else rest)], rows)
            unseen |= dict.fromkeys(own, _unscaled(without))
        return self._scaled(_widened(variant, list(grams.values()), rows), photos, unseen, site)

    def _scaled(
        self,
        variant: Variant,
        photos: Sequence[Example],
        unseen: Mapping[Example, Lessons],
        site: Sequence[Example],
    ) -> Variant:
        """By how each photo fares under lessons that have not seen it."""
        held_out = (*variant.held_out, *(p.parts_under(self.score, unseen[p]) for p in photos))
        cells = [*(variant.cells.array() if variant.cells else ())]
        cells += [each.explained(unseen[each]).worst.residual[:_KEPT_CELLS] for each in photos]
        usual, name = [each.parts for each in site], self._design.sample_part
        gap = np.median(as_columns(held_out, [name])) - np.median(as_columns(usual, [name]))
        update = {
            "scales": fit_scales(held_out, usual),
            "level": math.exp(gap / self.score.density.k),  # by Eq. 7
            "held_out": held_out,
            "cells": Matrix.of(np.array(cells[-_KEPT_PHOTOS:])),
        }
        return variant.model_copy(update=update)

    def _stamped(
        self, variant: Variant, photos: Sequence[Example], site: Sequence[Example]
    ) -> Variant:
        """A variant that had no stamp gets none later, since its earlier photos are gone."""
        learner, count = StampLearner(self._design, site), len(variant.held_out)
        if count and not variant.stamp:
            return variant
        known = variant.stamp
        stamp = learner.added_to(known, count, photos) if known else learner.new(photos)
        return variant.model_copy(update={"stamp": stamp})

    def _grams(self, variant: Variant, photos: Sequence[Example]) -> dict[Example, Floats]:
        """Each photo's rᵀr, with its stamp covered."""
        stamp = OpenVariant(variant).stamp
        frames = (stamp.covered(p.rebuilt, self._design) if stamp else p.rebuilt for p in photos)
        return {p: f.residual[0].T @ f.residual[0] for p, f in zip(photos, frames, strict=True)}


def _unscaled(variant: Variant) -> Lessons:
    return Lessons([variant.model_copy(update={"gate": None, "scales": {}, "level": 1})])


def _admits(variant: OpenVariant, photo: Example) -> bool:
    return variant.admits(photo.signature, photo.tint)


def _widened(variant: Variant, grams: Sequence[Floats], rows: int) -> Variant:
    """With the main directions of its earlier residuals and of new ones, of at least `rows`."""
    earlier = np.array(variant.strengths, np.float32)[:, None] * variant.directions.array()
    count = min(len(earlier) + rows, _MOST_DIRECTIONS, int(_MOST_SHARE * earlier.shape[1]))
    squares, axes = np.linalg.eigh(sum(grams, earlier.T @ earlier))
    strengths = np.sqrt(np.abs(squares[::-1][:count]), dtype=np.float64).round(3)
    update = {"directions": Matrix.of(axes.T[::-1][:count]), "strengths": tuple(strengths.tolist())}
    return variant.model_copy(update=update)
