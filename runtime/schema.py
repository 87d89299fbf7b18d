"""Frozen, typed records."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import GpndError, ModelError


class Record(BaseModel):
    """Unknown keys and non-finite numbers are errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


@contextmanager
def validating(subject: object, error: type[GpndError] = ModelError) -> Iterator[None]:
    """Turn pydantic's report into one line that names the subject and the keys."""
    try:
        yield
    except ValidationError as report:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in report.errors()[:3])
        raise error(f"{subject}: {'; '.join(f.lstrip(': ') for f in faults)}") from None
