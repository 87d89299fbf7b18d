"""One teaching, from photos to what is stored, and how it fares on photos that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from runtime.arrays import Floats
from runtime.model.calibration import DefectLesson, GoodLesson, Teaching
from runtime.scoring.lessons import Lessons
from runtime.scoring.lessons.matrix import Matrix
from runtime.scoring.lessons.signatures import WHOLE, WorstCells
from runtime.scoring.lessons.tints import Tint, tint_of
from runtime.scoring.score import Score

from .detector import fit_detector
from .example import Example, by_kind, folds
from .good.tints import find_tint
from .good.variants import VariantLearner

MOST_SITE_PHOTOS = 64  # are held in memory, and more add little
_FOLDS = 5
_STORED_CELLS = 6  # of each defective photo


@dataclass(frozen=True)
class Course:
    """All that one teaching learns from."""

    score: Score
    earlier: Teaching  # all that was taught before
    site: Sequence[Example]  # good photos, against which the lessons are fitted
    good: Sequence[Example] = ()
    defective: Sequence[Example] = ()

    def learn(self) -> Teaching:
        """The new lessons alone. The `site` photos can still set γ, thanks to `optimism`."""
        new, optimism = self._fit(self._tints), {}
        lessons = self.earlier.then(new).open()
        for own, others in folds(self.site, _FOLDS):
            without = self.earlier.then(replace(self, site=others)._fit(self._tints)).open()
            for photo in own:
                gain = photo.score_under(self.score, lessons)
                gain -= photo.score_under(self.score, without)
                optimism[photo.fingerprint.digest] = round(gain, 3)
        return new.model_copy(update={"optimism": optimism})

    def held_out_scores(self) -> dict[Example, float]:
        """Of each taught photo, under lessons that were learnt without it."""
        scores: dict[Example, float] = {}
        for own, _ in folds([*self.good, *self.defective], _FOLDS):
            good, bad = ([p for p in each if p not in own] for each in (self.good, self.defective))
            lessons = self.earlier.then(
                replace(self, good=good, defective=bad)._fit(self._tints)
            ).open()
            scores |= {photo: photo.score_under(self.score, lessons) for photo in own}
        return scores

    def _fit(self, tints: Sequence[Tint]) -> Teaching:
        """Good lessons come first, since a defect is what they leave unexplained."""
        new = Teaching(good=self._good_lessons(tints))
        new = new.model_copy(update={"defective": self._defect_lessons(new)})
        if not (taught := self.earlier.then(new)).defective:
            return new
        detector = fit_detector(taught, self.site, self.score)
        return new.model_copy(update={"detector": detector})

    @cached_property
    def _tints(self) -> list[Tint]:
        """All that will be in force. Folds share them: each is six numbers, and medians."""
        tints = self.earlier.open().tints
        for photos in by_kind(self.good).values():
            tints += filter(None, [find_tint(photos, self.site, tints)])
        return tints

    def _good_lessons(self, tints: Sequence[Tint]) -> tuple[GoodLesson, ...]:
        site, good = (
            [each.without(tint_of(each.samples, tints)) for each in photos]
            for photos in (self.site, self.good)
        )
        lessons: list[GoodLesson] = []
        for kind, tint in dict.fromkeys((each.kind, each.tint) for each in good):
            photos = [each for each in good if (each.kind, each.tint) == (kind, tint)]
            known = [each.variant for each in (*self.earlier.good, *lessons)]
            for variant, own in VariantLearner(self.score, known, site, tint).learn(photos):
                fingerprints = tuple(each.fingerprint for each in own)
                lessons.append(GoodLesson(kind=kind, photos=fingerprints, variant=variant))
        return tuple(lessons)

    def _defect_lessons(self, new: Teaching) -> tuple[DefectLesson, ...]:
        good = self.earlier.then(new).open()
        return tuple(self._defect_lesson(*each, good) for each in by_kind(self.defective).items())

    def _defect_lesson(self, kind: str, photos: Sequence[Example], good: Lessons) -> DefectLesson:
        worst = [each.explained(good).worst for each in photos]
        return DefectLesson(
            kind=kind,
            photos=tuple(each.fingerprint for each in photos),
            signatures=Matrix.of(np.array(list(map(_kept_signature, worst)))),
            cells=Matrix.of(np.array([each.residual[:_STORED_CELLS] for each in worst])),
            parts=tuple(each.parts_under(self.score, good) for each in photos),
        )


def _kept_signature(cells: WorstCells) -> Floats:
    """A variant's whole frame differs from the site's in any case, and so tells of no defect."""
    signature = cells.signature.copy()
    signature[WHOLE] *= not cells.variant
    return signature
