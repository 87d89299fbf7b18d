"""Small arrays that live in calibration.json, and their products."""

import base64
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, model_validator

from ...arrays import Floats
from ...schema import Record
from ..geometry import ONE_THREAD


class Matrix(Record):
    shape: tuple[NonNegativeInt, ...]
    float16: str  # little-endian and in row order, as base64

    @classmethod
    def of(cls, values: Floats) -> Self:
        text = base64.b64encode(values.astype("<f2").tobytes()).decode()
        return cls(shape=values.shape, float16=text)

    def array(self) -> Floats:
        values = np.frombuffer(base64.b64decode(self.float16, validate=True), "<f2")
        return values.reshape(self.shape).astype(np.float32)

    @model_validator(mode="after")
    def _is_whole_and_finite(self) -> Self:
        if not np.isfinite(self.array()).all():
            raise ValueError("expected finite values")
        return self


def product(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, in pieces that leave OpenBLAS's threads asleep."""
    step = max(1, ONE_THREAD // max(matrix.size, 1))
    result = np.empty((len(rows), matrix.shape[1]), np.float32)
    for start in range(0, len(rows), step):
        np.matmul(rows[start : start + step], matrix, out=result[start : start + step])
    return result


def unit(vectors: Floats) -> Floats:
    """Each at length 1, along the last axis."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
