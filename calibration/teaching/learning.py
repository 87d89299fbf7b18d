"""One teaching, from photos to what is stored, and how it fares on photos that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from runtime.model.calibration import DefectLesson, GoodLesson, Teaching
from runtime.scoring.lessons.matrix import Matrix
from runtime.scoring.score import Score

from .detector import fit_detector
from .example import Example, by_kind, folds
from .variants import VariantLearner

MOST_SITE_PHOTOS = 64  # are held in memory, and more add little
_FOLDS = 5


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
        new, optimism = self._fit(), {}
        lessons = self.earlier.then(new).open()
        for own, others in folds(self.site, _FOLDS):
            without = self.earlier.then(replace(self, site=others)._fit()).open()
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
            lessons = self.earlier.then(replace(self, good=good, defective=bad)._fit()).open()
            scores |= {photo: photo.score_under(self.score, lessons) for photo in own}
        return scores

    def _fit(self) -> Teaching:
        """Good lessons come first, since a defect is what they leave unexplained."""
        new = Teaching(good=self._good_lessons())
        new = new.model_copy(update={"defective": self._defect_lessons(new)})
        lessons = self.earlier.then(new).open()
        if not lessons.kinds:
            return new
        detector = fit_detector(lessons, self.site, self.score.density.k)
        return new.model_copy(update={"detector": detector})

    def _good_lessons(self) -> tuple[GoodLesson, ...]:
        lessons: list[GoodLesson] = []
        for kind, photos in by_kind(self.good).items():
            known = [each.variant for each in (*self.earlier.good, *lessons)]
            for variant, own in VariantLearner(self.score, known, self.site).learn(photos):
                fingerprints = tuple(each.fingerprint for each in own)
                lessons.append(GoodLesson(kind=kind, photos=fingerprints, variant=variant))
        return tuple(lessons)

    def _defect_lessons(self, new: Teaching) -> tuple[DefectLesson, ...]:
        good = self.earlier.then(new).open()
        return tuple(
            DefectLesson(
                kind=kind,
                photos=tuple(each.fingerprint for each in photos),
                signatures=Matrix.of(
                    np.array([each.explained(good).worst.signature for each in photos])
                ),
            )
            for kind, photos in by_kind(self.defective).items()
        )
