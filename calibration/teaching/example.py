"""A photo as teaching sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from runtime.arrays import Floats
from runtime.explain.text import printable
from runtime.frames import Prepared
from runtime.inputs.copies import thumbnail
from runtime.model.calibration import Fingerprint
from runtime.scoring.lessons import Explained, Lessons
from runtime.scoring.lessons.signatures import WorstCells
from runtime.scoring.manifold import Rebuilt
from runtime.scoring.score import Score

from ..sample.sketches import fingerprint

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Example:
    source: str
    kind: str  # its lesson's name, which may be empty
    fingerprint: Fingerprint
    rebuilt: Rebuilt
    parts: dict[str, float]  # of its score before this teaching

    @classmethod
    def of(cls, frame: Prepared, kind: str, score: Score, earlier: Lessons) -> Self:
        rebuilt = score.manifold.rebuild(frame.values[None])
        known_by = fingerprint(frame.digest, thumbnail(frame.values))
        parts = score.judge(rebuilt, earlier).frames[0].parts
        return cls(frame.source, printable(kind), known_by, rebuilt, parts)

    @cached_property
    def signature(self) -> Floats:
        return WorstCells.of(*self.residuals).signature

    @property
    def residuals(self) -> tuple[Floats, Floats]:
        """(P, m), and their norms."""
        return self.rebuilt.residual[0], self.rebuilt.residual_norm[0]

    def explained(self, lessons: Lessons) -> Explained:
        return lessons.explain(*self.residuals)

    def parts_under(self, score: Score, lessons: Lessons) -> dict[str, float]:
        return score.judge(self.rebuilt, lessons).frames[0].parts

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
