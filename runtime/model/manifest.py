"""manifest.json: what a model is, and proof that its folder is whole."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ..arrays import Array, Floats, joined
from ..errors import ModelError
from ..inputs.image import ImagePreprocessing
from ..inputs.quality import Gates
from ..inputs.resizing import WHITE
from ..inputs.tables.row import RowPreprocessing
from ..schema import Record, validating
from ..scoring.geometry import FittedDensity, Scoring
from ..scoring.tiling import Tiling, network_input
from .documents import read_document
from .migrations import MODEL_FORMAT

MANIFEST = "manifest.json"
ENCODER, DECODER, DECODER_JVP = "encoder.onnx", "decoder.onnx", "decoder_jvp.onnx"
FEATURES = "features.onnx"
SEEN = "seen.txt"  # digests of the frames that made the model, one a line

Kind = Literal["patch", "image", "vector"]
Preprocessing = ImagePreprocessing | RowPreprocessing


class Design(Record):
    """What training decides, and hands through the checkpoint to the model."""

    kind: Kind
    preprocessing: Preprocessing = Field(discriminator="input")
    tiling: Tiling | None = None  # where a backbone turns the frame into cells
    gates: Gates = Gates()
    scoring: Scoring = Scoring()
    latent_size: int = Field(ge=1)
    widest_map: int = Field(default=0, ge=0)  # values in a convolutional decoder's largest layer

    @property
    def graph_names(self) -> tuple[str, ...]:
        return (ENCODER, DECODER, DECODER_JVP, *([FEATURES] if self.tiling else []))

    @cached_property
    def inspected(self) -> Array:
        """Which of the grid's cells are a frame's P samples."""
        if self.tiling is None or self.preprocessing.input == "row":
            return np.zeros(1, dtype=np.intp)
        return self.tiling.inspected(self.preprocessing.shape, self.preprocessing.ignored)

    @property
    def batch_size(self) -> int:
        """Frames to run together: as many as keep their tangents in the cache."""
        size = max(math.prod(self.preprocessing.shape), self.widest_map) * self.latent_size
        return 1 if self.tiling else min(max(2**21 // size, 1), 1024)

    def samples(self, values: Array, features: Callable[[Floats], Floats] | None) -> Floats:
        """(B, P, m) from B prepared frames. A whole image is flattened channel by channel."""
        if self.tiling and features:
            cells = joined([self.tiling.describe(frame, features)[None] for frame in values])
            return cells if len(self.inspected) == cells.shape[1] else cells[:, self.inspected]
        if self.preprocessing.input == "image":
            values = network_input(values.transpose(0, 3, 1, 2))
        return values.reshape(len(values), 1, -1)

    def known_sample(self) -> Array:
        """A fixed pattern in the place of a prepared frame, so the model holds no one's photo."""
        shape = self.preprocessing.shape
        pattern = (np.arange(math.prod(shape), dtype=np.int64) ** 2 % 65521).reshape(1, *shape)
        if self.preprocessing.input == "row":
            return (pattern % 17 / 8 - 1).astype(np.float32)
        return (WHITE // 4 + pattern // 2).astype(np.uint16)


class Manifest(Record):
    format: int
    id: str  # the hash of all else here
    design: Design
    density: FittedDensity
    heat_scale: PositiveFloat  # nats to one unit of the heat map
    known_answer: tuple[float, float, float]  # the terms of `Design.known_sample`
    files: dict[str, str]  # SHA-256 by name
    training: dict[str, Any]  # the resolved settings, for the record

    @model_validator(mode="after")
    def _names_only_its_own_files(self) -> Self:
        if set(self.files) != (expected := {*self.design.graph_names, SEEN}):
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
        with validating(path):
            return cls.model_validate(MODEL_FORMAT.upgraded(document, path))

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
