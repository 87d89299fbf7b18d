"""A lesson that makes things worse, or contradicts another, is stored only by force."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from runtime.arrays import Array, Floats
from runtime.model.calibration import Lesson, Teaching
from runtime.scoring.lessons import NO_LESSONS, TAUGHT
from runtime.scoring.lessons.matrix import unit
from runtime.scoring.lessons.signatures import WORST
from runtime.scoring.outliers import deviations_below, spread
from runtime.verdicts import passes

from ..sample.counting import Sample
from ..sample.findings import Finding, naming
from ..sample.scored import Scored
from ..sample.sketches import Known
from .example import Example, by_kind
from .learning import Course
from .preview import Preview

_DEFECTS = "defective", "teach_defective"
_TOLERATED = 0.05  # of the photos may change for the worse, net; those near γ fall either way
_MOST_FALL = 2  # spreads of the good scores
_ERASED = 0.5  # of a taught defect's residual, by length
_SAME_LOOK = (1 - _ERASED**2) ** 0.5  # the cosine at which one look takes as much from another
_FEWEST_TO_TELL = 3
_STRAY = 5  # robust deviations


def worsening(preview: Preview) -> list[Finding]:
    """Against a new γ alone, so that the lessons are not blamed for what that would do.

    A variant's defects were rejected along with its good parts, so a few of them may now pass.
    """
    good, defects = _Change.of(preview, "good", "teach_good"), _Change.of(preview, *_DEFECTS)
    explained = defects.rise > _MOST_FALL * spread(preview.groups["good"].before)
    misses = defects.net_loss(~explained, _TOLERATED) + defects.net_loss(explained, 1 / 2)
    rejects = good.net_loss(np.ones(len(good.sources), bool), _TOLERATED)
    return [
        *naming("the new lessons let {} defects pass that are rejected without them", misses),
        *naming("the new lessons reject {} good photos that pass without them", rejects),
        *_falling_gamma(preview),
    ]


@dataclass(frozen=True)
class _Change:
    sources: list[str]
    rise: Floats  # of each score
    errors: Array  # 1 where a verdict has turned wrong, and −1 where it has turned right

    @classmethod
    def of(cls, preview: Preview, *rows: str) -> Self:
        groups = [preview.groups[row] for row in rows]
        errors = [1 * preview.wrong(r, "taught") - preview.wrong(r, "untaught") for r in rows]
        sources = [source for group in groups for source in group.sources]
        return cls(sources, np.concatenate([g.after - g.before for g in groups]), np.hstack(errors))

    def net_loss(self, among: Array, tolerated: float) -> list[str]:
        """The photos that turned wrong, if that is more than a share of them, net."""
        is_worse = self.errors[among].sum() > tolerated * among.sum()
        return list(compress(self.sources, among & (self.errors > 0))) if is_worse else []


def _falling_gamma(preview: Preview) -> list[Finding]:
    """It hides defects of every other kind, even if none was given that would show it."""
    good = preview.groups["good"]
    untaught, taught = preview.gammas["untaught"], preview.gammas["taught"]
    if untaught - taught <= _MOST_FALL * spread(good.before):
        return []
    return naming(
        f"the taught defects look like {{}} of the good photos, so gamma falls from {untaught:.2f} "
        f"to {taught:.2f}, which hides other defects",
        list(compress(good.sources, ~passes(good.after, untaught))),
    )


def taught_both_ways(course: Course, new: Teaching, exact: bool) -> list[Finding]:
    def known(lessons: Sequence[Lesson]) -> Known:
        return Known([photo for lesson in lessons for photo in lesson.photos], exact)

    good, defective = known((*course.earlier.good, *new.good)), known(course.earlier.defective)
    both = [each.source for each in course.defective if each.fingerprint in good]
    both += [each.source for each in course.good if each.fingerprint in defective]
    return naming("{} photos would be taught both as good and as defective", both)


def given_as_defective(to_teach: Sequence[Scored], site: Sample, exact: bool) -> list[Finding]:
    """A lesson's photos are left out of the rates, so no miss would show this mistake."""
    good = Known([each.fingerprint for each in to_teach], exact)
    both = [each.source for each in site.defective if each.fingerprint in good]
    return naming("{} photos to teach as good are among the defective ones", both)


def erasing_defects(course: Course, new: Teaching) -> list[Finding]:
    """A new good lesson explains away most of what made an earlier lesson's photos defective.

    Its directions may do so. So may its tint or its stamp, which look as its photos did until now.
    """
    if not (new.good and (earlier := course.earlier).defective):
        return []
    before, after = earlier.open(), earlier.then(Teaching(good=new.good)).open()
    defects = before.signatures[:, WORST]
    looks = unit(np.array([each.explained(before).worst.signature[WORST] for each in course.good]))
    kept = np.linalg.norm(after.signatures[:, WORST], axis=1) / np.linalg.norm(defects, axis=1)
    erased = (kept < _ERASED) | ((unit(defects) @ looks.T).max(axis=1) > _SAME_LOOK)
    kinds = [kind or "unnamed" for kind in compress(before.kinds, erased)]
    message = f"the photos to teach as good look like {len(kinds)} photos taught as defective"
    return [Finding(f"{message} ({', '.join(dict.fromkeys(kinds))})")] if kinds else []


def rejected_by_lessons(good: Sequence[Scored]) -> list[Finding]:
    """The taught defects' own score rejects most of the photos to teach as good.

    That score counts only where it is the lower one, and `taught` is then below 0.
    """
    alike = [
        each
        for each in good
        if not passes(each.result.log_density, each.result.gamma)
        and each.result.parts.get(TAUGHT, 0) < 0
    ]
    kinds = ", ".join(dict.fromkeys(filter(None, (each.result.resembles for each in alike))))
    message = f"{len(alike)} photos to teach as good look like taught defects"
    finding = Finding(f"{message} ({kinds or 'unnamed'})", tuple(each.source for each in alike))
    return [finding] * (2 * len(alike) > len(good))


def excused_defects(
    course: Course, held_out: Mapping[Example, float], gamma: float
) -> list[Finding]:
    """A kind that the model itself rejects, that good lessons pass, and that cannot be learnt."""

    def is_excused(photo: Example) -> bool:
        bare = photo.score_under(course.score, NO_LESSONS)
        return passes(held_out[photo], gamma) and not passes(bare, gamma - _MOST_FALL * width)

    width = spread(np.array([sum(each.parts.values()) for each in course.site]))
    kinds = (each for each in by_kind(course.defective).values() if len(each) >= _FEWEST_TO_TELL)
    return naming(
        "{} photos to teach as defective cannot be told from the parts taught as good",
        [photo.source for photos in kinds if all(map(is_excused, photos)) for photo in photos],
    )


def strays(course: Course, new: Teaching) -> list[Finding]:
    """A defect in one of a variant's photos would be learnt as good."""
    part, odd = course.score.manifold.design.sample_part, list[str]()
    site = np.array([each.parts[part] for each in course.site])
    sources = {each.fingerprint: each.source for each in course.good}
    for lesson in new.good:
        scores = np.array([parts[part] for parts in lesson.variant.held_out])
        if len(scores) >= _FEWEST_TO_TELL:
            far = deviations_below(scores, site)[-len(lesson.photos) :] >= _STRAY
            odd += [sources[photo] for photo in compress(lesson.photos, far)]
    return naming(
        "{} of the photos to teach as good score far below the others; take out any that are "
        "defective, and give any other variant a sub-folder of its own",
        odd,
    )
