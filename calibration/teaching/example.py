"""A photo as teaching sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from runtime.arrays import Array, Floats
from runtime.explain.text import printable
from runtime.frames import Prepared
from runtime.inputs.copies import thumbnail
from runtime.model.calibration import Fingerprint
from runtime.scoring.lessons import NO_LESSONS, Explained, Lessons
from runtime.scoring.lessons.signatures import WorstCells
from runtime.scoring.lessons.tints import Tint, samples_of, tint_of
from runtime.scoring.manifold import Manifold, Rebuilt
from runtime.scoring.score import FrameScore, Score, with_defects

from ..sample.sketches import fingerprint

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Example:
    source: str
    kind: str  # its lesson's name, which may be empty
    fingerprint: Fingerprint
    samples: Array  # of the working image, as it was taken
    read: Callable[[], Array]  # the whole of it, which need not stay in memory
    manifold: Manifold
    parts: dict[str, float]  # of its score before this teaching
    tint: Tint | None = None  # that is undone in `rebuilt`
    # By tint, and shared with its copies:
    _rebuilt: dict[Tint | None, Rebuilt] = field(default_factory=dict)
    _untaught: dict[Tint | None, FrameScore] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: Prepared, kind: str, score: Score, earlier: Lessons) -> Self:
        values, names = frame.values, (frame.source, printable(kind))
        known_by = fingerprint(frame.digest, thumbnail(values))
        new = cls(*names, known_by, samples_of(values), lambda: values, score.manifold, {})
        return replace(new.seen_by(earlier), parts=new.parts_under(score, earlier))

    def without(self, tint: Tint | None) -> Self:
        return self if tint == self.tint else replace(self, tint=tint)

    def seen_by(self, lessons: Lessons) -> Self:
        return self.without(tint_of(self.samples, lessons.tints))

    @property
    def rebuilt(self) -> Rebuilt:
        if self.tint not in self._rebuilt:
            values = self.tint.undone(self.read()) if self.tint else self.read()
            self._rebuilt[self.tint] = self.manifold.rebuild(values[None])
        return self._rebuilt[self.tint]

    @cached_property
    def signature(self) -> Floats:
        return WorstCells.of(*self.residuals).signature

    @property
    def residuals(self) -> tuple[Floats, Floats]:
        """(P, m), and their norms."""
        return self.rebuilt.residual[0], self.rebuilt.residual_norm[0]

    def explained(self, lessons: Lessons) -> Explained:
        if not lessons.variants:
            return self._unexplained
        seen = self.seen_by(lessons)
        return lessons.explain(seen.rebuilt, self.manifold.design, seen.tint)

    @cached_property
    def _unexplained(self) -> Explained:
        return NO_LESSONS.explain(self.without(None).rebuilt, self.manifold.design, None)

    def judged(self, score: Score, lessons: Lessons) -> FrameScore:
        """Teaching judges each photo many times. Unless it is of a variant, little changes."""
        seen, explained = self.seen_by(lessons), self.explained(lessons)
        if explained.variant:
            return score.judge(seen.rebuilt, lessons, tint=seen.tint).frames[0]
        if seen.tint not in self._untaught:
            self._untaught[seen.tint] = score.judge(seen.rebuilt, NO_LESSONS).frames[0]
        return with_defects(self._untaught[seen.tint], lessons, explained)

    def parts_under(self, score: Score, lessons: Lessons) -> dict[str, float]:
        return self.judged(score, lessons).parts

    def score_under(self, score: Score, lessons: Lessons) -> float:
        return sum(self.parts_under(score, lessons).values())


def by_kind(examples: Sequence[Example]) -> dict[str, list[Example]]:
    kinds = dict.fromkeys(each.kind for each in examples)
    return {kind: [each for each in examples if each.kind == kind] for kind in kinds}


def folds(items: Sequence[Item], most: int) -> list[tuple[list[Item], list[Item]]]:
    """Each fold, with all the other items."""
    count = min(most, len(items))
    return [
        (list(items[k::count]), [item for i, item in enumerate(items) if i % count != k])
        for k in range(count)
    ]


def spaced(items: Sequence[Item], most: int) -> list[Item]:
    """So many, evenly from the first to the last."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]
