"""Reading the JSON files of a model."""

import json
from pathlib import Path

from ..errors import ModelError
from .migrations import Document, Format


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
