"""manifest.json: what a model is, and proof that its folder is whole."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat, model_validator

from ..errors import ModelError
from ..schema import Record, validating
from ..scoring.geometry import FittedDensity
from ..scoring.kinds import AnyDesign, Patches
from ..scoring.parts import AnyPart
from .documents import read_document
from .migrations import MODEL_FORMAT

MANIFEST = "manifest.json"
SEEN = "seen.txt"  # digests of the frames that made the model, one a line


class Manifest(Record):
    format: int  # as stored
    id: str  # the hash of all else here
    design: AnyDesign
    density: FittedDensity
    parts: tuple[AnyPart, ...] = ()  # of the score, beside the samples' own
    heat_scale: PositiveFloat  # nats to one unit of the heat map
    known_answer: tuple[float, float, float]  # the terms of `Design.known_sample`
    files: dict[str, str]  # SHA-256 by name
    training: dict[str, Any]  # the resolved settings, for the record

    @model_validator(mode="after")
    def _names_only_its_own_files(self) -> Self:
        if self.parts and not isinstance(self.design, Patches):
            raise ValueError("only the patch kind has further parts")
        of_parts = (name for part in self.parts for name in part.files)
        if set(self.files) != (expected := {*self.design.file_names, *of_parts, SEEN}):
            raise ValueError(f"expected the files {sorted(expected)}, got {sorted(self.files)}")
        return self

    @classmethod
    def sealed(cls, contents: Mapping[str, bytes], **fields: Any) -> Self:
        """A manifest for these files, with its id."""
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        draft = cls(format=MODEL_FORMAT.version, id="", files=hashes, **fields)
        return draft.model_copy(update={"id": model_id(draft.model_dump(mode="json"))})

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise ModelError(f"no model folder at {folder}: gpnd-export makes one")
        document = read_document(path := folder / MANIFEST, MODEL_FORMAT)
        if document.get("id") != model_id(document):
            raise ModelError(f"{path} was altered or damaged: copy the model again")
        upgraded = MODEL_FORMAT.upgraded(document, path)
        with validating(path):
            return cls.model_validate(upgraded | {"format": document["format"]})

    def read_file(self, folder: Path, name: str) -> bytes:
        """The very bytes whose hash was checked."""
        try:
            content = (folder / name).read_bytes()
        except OSError as error:
            raise ModelError(f"cannot read {folder / name}: {error.strerror}") from None
        if hashlib.sha256(content).hexdigest() != self.files[name]:
            raise ModelError(f"{folder / name} was altered or half copied: copy the model again")
        return content

    def read_seen(self, folder: Path) -> frozenset[str]:
        """`Prepared.digest` of every frame that training was given."""
        return frozenset(self.read_file(folder, SEEN).decode().split())


def model_id(document: Mapping[str, Any]) -> str:
    """Over the parsed content, so that line endings and indentation do not matter."""
    content = {key: value for key, value in document.items() if key != "id"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
