"""Frozen, typed records, and the JSON files that hold them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import GpndError, ModelError
from .model.migrations import Document, Format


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


def read_document(path: Path, format: Format) -> Document:
    """A JSON object as it is stored, in a version of `format` that can be opened."""
    try:
        document: Document = json.loads(path.read_bytes())
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path} is damaged: {error}") from None
    format.check(document, path)
    return document
