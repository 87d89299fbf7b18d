"""calibration.json: γ, how it was set, and the lessons. The only file that changes on site."""

from bisect import bisect_right
from collections import Counter
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from ..errors import ModelError
from ..schema import Record, validating
from ..scoring.design import Design
from ..scoring.kinds import Patches
from ..scoring.lessons import Lessons
from ..scoring.lessons.defects import Detector
from ..scoring.lessons.matrix import Matrix
from ..scoring.lessons.variants import Variant
from .atomic import write_atomic
from .documents import read_document
from .migrations import CALIBRATION_FORMAT

CALIBRATION = "calibration.json"
FEWEST_SITE_PHOTOS = 5  # good ones, against which a teaching can be fitted
PLACE_SUMS = 128


class Fingerprint(Record):
    """Enough to know a frame again, and too little to show it."""

    digest: str  # `Prepared.digest`
    sketch: str | None = Field(default=None, pattern="^[0-9a-f]{128}$")  # an image's, for copies


class SetBy(Record):
    """The frames that chose a γ, and which therefore cannot test it."""

    good: tuple[Fingerprint, ...] = ()
    defective: tuple[Fingerprint, ...] = ()


class Reference(Record):
    """The frames behind a γ. The good ones' sorted values give p-values and show drift."""

    log_density: tuple[float, ...] = ()
    brightness: tuple[float, ...] = ()
    sharpness: tuple[float, ...] = ()
    # Where the good parts lay, for the alarm that the camera has moved.
    place: tuple[float, ...] | None = Field(
        default=None, min_length=PLACE_SUMS, max_length=PLACE_SUMS
    )
    set_by: SetBy | None = SetBy()  # None where they were not recorded

    @field_validator("log_density", "brightness", "sharpness")
    @classmethod
    def _sort(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(values))

    def p_value(self, log_density: float) -> float | None:
        """Conformal: a good frame's p-value is at most p with probability at most p."""
        if not self.log_density:
            return None
        return (bisect_right(self.log_density, log_density) + 1) / (len(self.log_density) + 1)


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Lesson(Record):
    kind: str  # the name that the user gave it, which may be empty
    photos: tuple[Fingerprint, ...] = Field(min_length=1)
    date: datetime = Field(default_factory=_now)


class DefectLesson(Lesson):
    signatures: Matrix  # (photos, 2, m)
    # So that a later teaching can fit its detector to these photos too:
    cells: Matrix  # (photos, C, m), the residuals of the worst few
    parts: tuple[dict[str, float], ...]  # of each photo's score

    def fits(self, size: int) -> bool:
        count = len(self.photos)
        shapes = self.signatures.shape, self.cells.shape[::2], len(self.parts)
        return shapes == ((count, 2, size), (count, size), count)


class GoodLesson(Lesson):
    variant: Variant


class Teaching(Record):
    """The lessons that one command added. Its detector covers the earlier ones too."""

    after: NonNegativeInt | None = None  # the teaching that it adds to
    defective: tuple[DefectLesson, ...] = ()
    good: tuple[GoodLesson, ...] = ()
    detector: Detector | None = None
    # By digest, how much higher each good photo that it was fitted against scores for that.
    optimism: dict[str, float] = Field(default_factory=dict)

    @property
    def photos(self) -> list[Fingerprint]:
        return [photo for _, lesson in self.lessons for photo in lesson.photos]

    @property
    def lessons(self) -> list[tuple[str, Lesson]]:
        """Each with what its photos are taught as, oldest first."""
        good = [("good", each) for each in self.good]
        labelled = [*good, *(("defective", each) for each in self.defective)]
        return sorted(labelled, key=lambda pair: pair[1].date)

    @property
    def listed(self) -> list[dict[str, Any]]:
        """The lessons as commands print them in JSON, with none of their arrays."""
        return [
            {"taught_as": label, "photos": len(lesson.photos)}
            | lesson.model_dump(mode="json", include={"kind", "date"})
            for label, lesson in self.lessons
        ]

    @property
    def in_words(self) -> str:
        counts = Counter[str]()
        for label, lesson in self.lessons:
            counts[f"{label} ({lesson.kind})" if lesson.kind else label] += len(lesson.photos)
        return ", ".join(f"{count} photos as {what}" for what, count in counts.items())

    def then(self, later: "Teaching") -> "Teaching":
        """Both as one."""
        both = {"defective": self.defective + later.defective, "good": self.good + later.good}
        return later.model_copy(update=both)

    def fits(self, design: Design, size: int) -> bool:
        """Whether its arrays are those of a model whose cells have so many values."""
        if not isinstance(design, Patches):
            return not (self.lessons or self.detector)
        return (
            all(each.fits(size) for each in self.defective)
            and all(each.variant.fits(design, size) for each in self.good)
            and bool(self.detector) == bool(self.defective)
            and (not self.detector or self.detector.fits(size))
        )

    def open(self) -> Lessons:
        defects = [(each.kind, each.signatures.array()) for each in self.defective]
        return Lessons([each.variant for each in self.good], defects, self.detector)


class Threshold(Record):
    gamma: float
    method: str
    provisional: bool = False  # set by export, not on the site's own frames
    false_reject: float | None = None  # the rate that the method promises, if any
    miss_rate: float | None = None  # or this one
    confidence: float | None = None  # with which it holds; None promises it on average
    review: float | None = None  # the share of good parts that the review band may take
    review_gamma: float | None = None  # the band runs from γ up to this score
    good_count: int = 0
    defective_count: int = 0
    date: datetime = Field(default_factory=_now)
    teaching: NonNegativeInt | None = None  # which of `Calibration.teachings` it was set with
    reference: Reference = Reference()

    @property
    def pass_mark(self) -> float:
        """The lowest score that passes."""
        return self.gamma if self.review_gamma is None else max(self.gamma, self.review_gamma)


class Calibration(Record):
    format: int = CALIBRATION_FORMAT.version
    model_id: str
    current: Threshold
    history: tuple[Threshold, ...] = ()  # oldest first
    withdrawn: tuple[Threshold, ...] = ()  # rolled back, and kept for the record
    teachings: tuple[Teaching, ...] = ()  # each is stored once, however many thresholds use it

    @model_validator(mode="after")
    def _names_only_teachings_that_it_has(self) -> Self:
        links = [(each.teaching, len(self.teachings)) for each in (self.current, *self.history)]
        links += [(each.after, index) for index, each in enumerate(self.teachings)]
        if any(link is not None and link >= limit for link, limit in links):
            raise ValueError("it names a teaching that it does not hold")
        return self

    @property
    def taught(self) -> Teaching:
        """All the lessons that are in force, as one teaching."""
        chain, link = [], self.current.teaching
        while link is not None:
            chain.append(self.teachings[link])
            link = chain[-1].after
        return reduce(Teaching.then, reversed(chain), Teaching())

    def with_teaching(self, new: Teaching) -> Self:
        """In force at once, on top of the earlier lessons, and still under the same γ."""
        teachings = (*self.teachings, new.model_copy(update={"after": self.current.teaching}))
        current = self.current.model_copy(update={"teaching": len(self.teachings)})
        return self.model_copy(update={"teachings": teachings, "current": current})

    @classmethod
    def read(cls, folder: Path, model_id: str) -> Self:
        document = read_document(path := folder / CALIBRATION, CALIBRATION_FORMAT)
        with validating(path):
            calibration = cls.model_validate(CALIBRATION_FORMAT.upgraded(document, path))
        if calibration.model_id != model_id:
            raise ModelError(
                f"{path} belongs to model {calibration.model_id}, not to this one, {model_id}"
            )
        return calibration

    def followed_by(self, threshold: Threshold) -> Self:
        history = (*self.history, self.current)
        return self.model_copy(update={"current": threshold, "history": history})

    def rolled_back(self) -> Self:
        withdrawn = (*self.withdrawn, self.current)
        update = {"current": self.history[-1], "history": self.history[:-1], "withdrawn": withdrawn}
        return self.model_copy(update=update)

    def write(self, folder: Path) -> None:
        write_atomic(folder / CALIBRATION, self.model_dump_json(indent=1).encode())
