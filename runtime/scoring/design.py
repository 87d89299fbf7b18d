"""What training decides about a model, and hands to it through the checkpoint."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from ..arrays import Array, Floats
from ..frames import Prepared
from ..inputs.image import ImagePreprocessing
from ..inputs.quality import Gates
from ..inputs.tables.row import RowPreprocessing
from ..schema import Record
from .clusters import CLUSTERS
from .geometry import Scoring

ENCODER, DECODER, DECODER_JVP = "encoder.onnx", "decoder.onnx", "decoder_jvp.onnx"
FEATURES = "features.onnx"

Kind = Literal["patch", "image", "vector"]
Preprocessing = ImagePreprocessing | RowPreprocessing
Features = Callable[[Floats], Floats]  # a (1, H, W, C) tile to its (1, h, w, m) cells


class Design(Record):
    """By default a frame is one sample. kinds.py has a subclass for each kind."""

    sample_part: ClassVar[str]  # the name of the part of the score that the samples give

    kind: Kind
    preprocessing: Preprocessing
    gates: Gates = Gates()
    scoring: Scoring = Scoring()
    latent_size: int = Field(ge=1)
    widest_map: int = Field(default=0, ge=0)  # values in a convolutional decoder's largest layer

    @property
    def has_backbone(self) -> bool:
        return False

    @property
    def graph_names(self) -> tuple[str, ...]:
        return (ENCODER, DECODER, DECODER_JVP) + (FEATURES,) * self.has_backbone

    @property
    def file_names(self) -> tuple[str, ...]:
        """All that the samples' part of the score needs."""
        return self.graph_names + (CLUSTERS,) * bool(self.scoring.clusters)

    @cached_property
    def inspected(self) -> Array:
        """Which of the grid's cells are a frame's P samples."""
        return np.zeros(1, dtype=np.intp)

    @property
    def batch_size(self) -> int:
        """Frames to run together: as many as keep their tangents in the cache."""
        size = max(math.prod(self.preprocessing.shape), self.widest_map) * self.latent_size
        return min(max(2**21 // size, 1), 1024)

    def samples(self, values: Array, features: Features | None) -> Floats:
        """(B, P, m) from B prepared frames."""
        return values.reshape(len(values), 1, -1)

    def described(self, values: Array, features: Features | None) -> tuple[Floats, Floats | None]:
        """The samples and, where a frame's one sample is their mean, its (B, h, w, m) cells."""
        return self.samples(values, features), None

    def residual(self, x: Floats, reconstruction: Floats) -> Floats:
        """(B, P, m), weighted, from samples and their f(z)."""
        return x - reconstruction

    def known_sample(self) -> Array:
        """A fixed pattern in the place of a prepared frame, so the model holds no one's photo."""
        shape = self.preprocessing.shape
        return (np.arange(math.prod(shape), dtype=np.int64) ** 2 % 65521).reshape(1, *shape)

    def located(self, heat: Floats, residual: Floats, deviation: float) -> Floats:
        """Where each frame's fault is, from its samples' (B, P) heat and (B, P, m) residuals.

        If `described` gives cells, each one's product with the residual comes instead: (B, h, w).

        `deviation` is that of one value in a good sample's residual.
        """
        raise NotImplementedError

    def explanation(
        self, frame: Prepared, located: Floats, heat_scale: float, everywhere: bool
    ) -> dict[str, Any]:
        """The fields of one frame's `Result` that show what `located` found."""
        raise NotImplementedError
