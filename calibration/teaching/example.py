"""A photo as teaching sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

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
    untaught: FrameScore
    _latest: dict[Tint | None, Rebuilt]  # one entry, which is shared with its copies
    parts: dict[str, float] = field(default_factory=dict)  # of its score before this teaching
    tint: Tint | None = None  # that is undone in `rebuilt`

    @classmethod
    def of(cls, frame: Prepared, kind: str, score: Score, earlier: Lessons) -> Self:
        values = frame.values
        rebuilt = score.manifold.rebuild(values[None])
        new = cls(
            source=frame.source,
            kind=printable(kind),
            fingerprint=fingerprint(frame.digest, thumbnail(values)),
            samples=samples_of(values),
            read=lambda: values,
            manifold=score.manifold,
            untaught=score.judge(rebuilt, NO_LESSONS).frames[0],
            _latest={None: _with_x_as(np.float16, rebuilt)},
        )
        return replace(new.seen_by(earlier), parts=new.parts_under(score, earlier))

    def without(self, tint: Tint | None) -> Self:
        return self if tint == self.tint else replace(self, tint=tint)

    def seen_by(self, lessons: Lessons) -> Self:
        return self.without(tint_of(self.samples, lessons.tints))

    @property
    def rebuilt(self) -> Rebuilt:
        """Its x is in half precision, since many photos are held at once."""
        if self.tint not in self._latest:
            values = self.tint.undone(self.read()) if self.tint else self.read()
            self._latest.clear()
            self._latest[self.tint] = _with_x_as(np.float16, self.manifold.rebuild(values[None]))
        return self._latest[self.tint]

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
        seen = self.seen_by(lessons)
        if not lessons.variant_of(seen.signature, seen.tint):
            return with_defects(self.untaught, lessons, self._unexplained)
        return score.judge(_with_x_as(np.float32, seen.rebuilt), lessons, tint=seen.tint).frames[0]

    def parts_under(self, score: Score, lessons: Lessons) -> dict[str, float]:
        return self.judged(score, lessons).parts

    def score_under(self, score: Score, lessons: Lessons) -> float:
        return sum(self.parts_under(score, lessons).values())


def _with_x_as(dtype: DTypeLike, rebuilt: Rebuilt) -> Rebuilt:
    return replace(rebuilt, x=rebuilt.x.astype(dtype))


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
