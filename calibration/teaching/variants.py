"""Fitting good lessons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runtime.scoring.lessons import Lessons
from runtime.scoring.lessons.matrix import Matrix
from runtime.scoring.lessons.variants import MARKS, OpenVariant, Scale, Variant
from runtime.scoring.outliers import spread
from runtime.scoring.score import Score

from .example import Example, folds
from .gates import find_gate
from .scales import fit_scales

_MOST_DIRECTIONS, _MOST_SHARE = 48, 0.2  # of a cell's m values; the rest are left to find defects
_ORDINARY_SHARE = 0.97  # of good cells; a taught cell that is worse than these is learnt
_NEARLY = 10  # spreads
_FOLDS, _FEWEST_OTHERS = 10, 3


@dataclass(frozen=True)
class VariantLearner:
    score: Score
    earlier: Sequence[Variant]
    site: Sequence[Example]  # good photos

    def learn(self, photos: Sequence[Example]) -> Iterator[tuple[Variant, list[Example]]]:
        """Each photo adds to a known variant, or shows a new one, or else shows small marks."""
        for known in self._lessons.variants:
            own = [each for each in photos if self._lessons.variant_of(each.signature) is known]
            if known.stored.gate and own and self._are_nearly_explained(own):
                photos = [each for each in photos if each not in own]
                yield self._variant(known.stored, own), own
        if (new := self._new(photos)) and (own := [p for p in photos if new.admits(p.signature)]):
            photos = [each for each in photos if each not in own]
            yield self._variant(new.stored, own), own
        if photos:
            yield self._marks(photos), list(photos)

    @cached_property
    def _lessons(self) -> Lessons:
        return Lessons(self.earlier)

    def _are_nearly_explained(self, photos: Sequence[Example]) -> bool:
        """A known tint under a new logo passes that tint's gate, and yet is another variant."""
        usual = np.array([sum(each.parts.values()) for each in self.site])
        own = np.median([each.score_under(self.score, self._lessons) for each in photos])
        return bool(own >= np.median(usual) - _NEARLY * spread(usual))

    def _of_no_variant(self, photos: Sequence[Example]) -> list[Example]:
        known = [each for each in self._lessons.variants if each.stored.gate]
        return [p for p in photos if not any(each.admits(p.signature) for each in known)]

    def _new(self, photos: Sequence[Example]) -> OpenVariant | None:
        if not (gate := photos and find_gate(photos, self.site)):
            return None
        number = 1 + max((each.number for each in self.earlier), default=MARKS)
        return OpenVariant(Variant(number=number, gate=gate, directions=self._no_directions))

    @property
    def _no_directions(self) -> Matrix:
        return Matrix.of(self.site[0].signature[:0])

    @cached_property
    def _ordinary_norm(self) -> float:
        """Of the typical site photo, since some may be of the variant, or be strays."""
        each = [np.quantile(photo.residuals[1], _ORDINARY_SHARE) for photo in self.site]
        return float(np.median(each))

    def _widened(self, variant: Variant, photos: Sequence[Example]) -> Variant:
        """With the main directions of its earlier residuals and of these photos' unusual ones."""
        earlier = np.array(variant.strengths, np.float32)[:, None] * variant.directions.array()
        unusual = [r[norm > self._ordinary_norm] for r, norm in (p.residuals for p in photos)]
        rows = np.concatenate([earlier, *unusual])
        count = min(len(rows), _MOST_DIRECTIONS, int(_MOST_SHARE * rows.shape[1]))
        squares, axes = np.linalg.eigh(rows.T @ rows)
        strengths = np.sqrt(np.abs(squares[::-1][:count]), dtype=np.float64).round(3)
        directions = Matrix.of(axes.T[::-1][:count])
        return variant.model_copy(
            update={"directions": directions, "strengths": tuple(strengths.tolist())}
        )

    def _unscaled(self, variant: Variant, photos: Sequence[Example]) -> list[dict[str, float]]:
        lessons = Lessons([Variant(directions=variant.directions)])
        return [photo.parts_under(self.score, lessons) for photo in photos]

    def _marks(self, photos: Sequence[Example]) -> Variant:
        """They apply to all other frames, whose usual score is kept where it was."""
        known = (each.stored for each in self._lessons.variants if not each.stored.gate)
        marks = self._widened(next(known, Variant(directions=self._no_directions)), photos)
        name, site = self.score.manifold.design.sample_part, self._of_no_variant(self.site)
        after = self._unscaled(marks, site)
        falls = [each.parts[name] - now[name] for each, now in zip(site, after, strict=True)]
        scale = Scale(offset=np.median(falls or 0))
        return marks.model_copy(update={"scales": {name: scale}})

    def _variant(self, variant: Variant, photos: Sequence[Example]) -> Variant:
        parts: dict[Example, dict[str, float]] = {}
        for own, others in folds(photos, _FOLDS):
            alone = not (others or variant.held_out)  # then its own score is all that there is
            without = self._widened(variant, own if alone else others)
            parts |= zip(own, self._unscaled(without, own), strict=True)
        held_out = [*variant.held_out, *(parts[photo] for photo in photos)]
        gate = OpenVariant(variant)
        others = [each for each in self.site if not gate.admits(each.signature)]
        enough = others if len(others) >= _FEWEST_OTHERS else self.site
        scales = fit_scales(held_out, [each.parts for each in enough])
        update = {"scales": scales, "held_out": tuple(held_out)}
        return self._widened(variant, photos).model_copy(update=update)
