"""calibration.json: γ and how it was set. The only file that changes on site."""

from bisect import bisect_right
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator

from ..errors import ModelError
from ..schema import Record, validating
from .atomic import write_atomic
from .documents import read_document
from .migrations import CALIBRATION_FORMAT

CALIBRATION = "calibration.json"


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
    date: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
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
