"""One teaching on site: what it learns, what that changes, and what speaks against it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from runtime import Scorer
from runtime.frames import Frame
from runtime.model.calibration import FEWEST_SITE_PHOTOS, Teaching
from runtime.scoring.kinds import Patches
from runtime.scoring.lessons import Lessons
from runtime.verdicts import passes

from ..errors import CalibrationError
from ..sample.counting import Sample
from ..sample.findings import Finding, naming
from ..sample.guards import check_gates
from ..sample.nesting import apart
from ..sample.scored import Frames, Scored, scores_of
from . import objections
from .example import Example, by_kind, spaced
from .learning import MOST_SITE_PHOTOS, Course
from .photos import Photos, Shelf, ToTeach
from .preview import Group, Preview

_UNCHECKED = "to check that defects on the taught parts are still found, give some as --defective"
_ROUGH = (
    "{} photos taught as good differ from the others all over, and not just in colour, so faint "
    "defects on such parts will pass; train on them as soon as you have enough"
)
_ROUGHER = 1.2  # times the site's typical residual


@dataclass(frozen=True)
class Request:
    """What the user gave, scored as the model stands."""

    shelf: Shelf
    frames: tuple[list[Frame], list[Frame]]  # the site's good and defective ones
    sample: Sample  # those of them that count
    good: ToTeach
    defective: ToTeach
    contradictions: list[Finding]
    count_near_copies: bool

    @classmethod
    def read(
        cls,
        scorer: Scorer,
        site: tuple[Frames | None, Frames | None],
        teach_good: Photos | None,
        teach_defective: Photos | None,
        count_near_copies: bool,
    ) -> Self:
        if not isinstance(scorer.design, Patches):
            raise CalibrationError(
                f"only a model of the patch kind can be taught, and this one is of the "
                f"{scorer.design.kind} kind: train it again with the good examples among the "
                "others, and check gamma on the defective ones with --defective"
            )
        shelf = Shelf(scorer)
        good = ToTeach.read(shelf, teach_good, "good", count_near_copies)
        defective = ToTeach.read(shelf, teach_defective, "defective", count_near_copies)
        sound, bad = apart(scorer, *site)
        frames = shelf.hold(sound), shelf.hold(bad)
        sample = Sample.of(scorer, *frames, count_near_copies)
        contradictions = objections.given_as_defective(good.new, sample, count_near_copies)
        taught = [each.fingerprint for each in good.new + defective.new]
        sample.leave_out_taught(taught, count_near_copies)
        sample.findings += good.findings + defective.findings
        return cls(shelf, frames, sample, good, defective, contradictions, count_near_copies)

    def learn(self) -> "Session":
        if len(self.sample.good) < FEWEST_SITE_PHOTOS:
            raise self.sample.too_small(
                f"teaching needs at least {FEWEST_SITE_PHOTOS} good images of this site (--good), "
                f"and there are {len(self.sample.good)} that count"
            )
        scorer, site = self.shelf.scorer, spaced(self.sample.good, MOST_SITE_PHOTOS)
        check_gates(scorer, self.good.new, -np.inf)
        examples = map(self.shelf.examples, (site, self.good.new, self.defective.new))
        course = Course(scorer.formula, scorer.calibration.taught, *examples)
        taught = scorer.under(scorer.calibration.with_teaching(new := course.learn()))
        held_out = course.held_out_scores()
        sample = Sample.of(taught, *self.frames, self.count_near_copies)
        sample.findings += self.good.findings + self.defective.findings
        return Session(self, course, new, taught, sample, held_out)


@dataclass(frozen=True)
class Session:
    request: Request
    course: Course
    new: Teaching
    scorer: Scorer  # with the new lessons
    sample: Sample  # scored with them
    held_out: dict[Example, float]

    def preview(self, untaught_gamma: float, gamma: float) -> Preview:
        before, now = self.request.sample, self.request.shelf.scorer.gamma
        groups = {
            "good": _of_site(True, before.good, self.sample.good),
            "defective": _of_site(False, before.defective, self.sample.defective),
            "teach_good": self._of_taught(True, list(self.course.good)),
            "teach_defective": self._of_taught(False, list(self.course.defective)),
        }
        return Preview({"now": now, "untaught": untaught_gamma, "taught": gamma}, groups)

    def _of_taught(self, is_good: bool, photos: list[Example]) -> Group:
        """A single photo leaves nothing to learn from when it is held out."""
        photos = photos if len(photos) > 1 else []
        before = np.array([sum(each.parts.values()) for each in photos])
        after = np.array([self.held_out[each] for each in photos])
        return Group(is_good, [each.source for each in photos], before, after)

    def objections(self, preview: Preview) -> list[Finding]:
        course, gamma = self.course, preview.gammas["taught"]
        return [
            *self.request.contradictions,
            *objections.taught_both_ways(course, self.new, self.request.count_near_copies),
            *objections.erasing_defects(course, self.new),
            *objections.rejected_by_lessons(self.request.good.new),
            *objections.excused_defects(course, self.held_out, gamma),
            *objections.strays(course, self.new),
            *objections.worsening(preview),
        ]

    def doubts(self, gamma: float) -> list[Finding]:
        score, lessons = self.course.score, self.scorer.calibration.taught.open()
        passing = {p for p in self.held_out if passes(p.score_under(score, lessons), gamma)}
        rejected = [each.source for each in self.course.good if each not in passing]
        passed = [each.source for each in self.course.defective if each in passing]
        unchecked = self.course.good and not self.sample.defective
        return [
            *[Finding(_UNCHECKED)] * bool(unchecked),
            *naming(_ROUGH, self._rough(lessons)),
            *naming("{} photos taught as good are still rejected", rejected),
            *naming(
                "{} photos taught as defective still pass; the defect may be too faint", passed
            ),
        ]

    def _rough(self, lessons: Lessons) -> list[str]:
        def typical(photo: Example) -> float:
            return float(np.median(photo.seen_by(lessons).residuals[1]))

        most = _ROUGHER * np.median(list(map(typical, self.course.site)))
        kinds = by_kind(self.course.good).values()
        rough = (each for each in kinds if np.median(list(map(typical, each))) > most)
        return [photo.source for photos in rough for photo in photos]


def _of_site(is_good: bool, before: list[Scored], after: list[Scored]) -> Group:
    return Group(is_good, [each.source for each in before], scores_of(before), scores_of(after))
