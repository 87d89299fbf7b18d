"""Array types. Axes: B frames, P samples of a frame, m sample size, n latent size, H, W, C."""

import io
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = Array  # of any width; OpenCV's stubs do not keep the element type


def joined(parts: list[Array], axis: int = 0) -> Array:
    """`np.concatenate`, which would copy a single part."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)


@dataclass(frozen=True)
class Archive:
    """Its fields are arrays, and its file is an .npz."""

    @property
    def arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def as_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), **self.arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(**np.load(io.BytesIO(content), allow_pickle=False))
