"""calibration.json: γ and how it was set. The only file that changes on site."""

from bisect import bisect_right
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator

from .errors import ModelError
from .records import Record, read_document, validating
from .storage import write_atomic

CALIBRATION = "calibration.json"


class Reference(Record):
    """The good frames behind a γ, for p-values and for noticing drift. Each list is sorted."""

    log_density: tuple[float, ...] = ()
    brightness: tuple[float, ...] = ()
    sharpness: tuple[float, ...] = ()

    @field_validator("*")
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
    confidence: float | None = None  # with which it holds; None promises it on average
    good_count: int = 0
    defective_count: int = 0
    date: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    reference: Reference = Reference()


class Calibration(Record):
    format: Literal[1] = 1
    model_id: str
    current: Threshold
    history: tuple[Threshold, ...] = ()  # oldest first
    withdrawn: tuple[Threshold, ...] = ()  # rolled back, and kept for the record

    @classmethod
    def read(cls, folder: Path, model_id: str) -> Self:
        with validating(path := folder / CALIBRATION):
            calibration = cls.model_validate(read_document(path))
        if calibration.model_id != model_id:
            raise ModelError(
                f"{path} belongs to model {calibration.model_id}, not to this one, {model_id}"
            )
        return calibration

    def write(self, folder: Path) -> None:
        write_atomic(folder / CALIBRATION, self.model_dump_json(indent=1).encode())
