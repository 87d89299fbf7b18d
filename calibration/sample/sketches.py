"""Knowing an image again, also after it was saved with loss, without keeping its picture.

A sketch is 32 sums of a thumbnail's grey levels, each with other random signs. Two sketches differ
about as much as their thumbnails do. Sketches are stored, so their recipe is part of the format.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from runtime.arrays import Array, Floats
from runtime.model.calibration import Fingerprint

_SUMS, _STEPS = 32, 4  # a sum is kept in quarters of a grey level
_STORED = ">i2"
# In grey levels, as a root mean square. On ten data sets, JPEG at quality 60 moved a thumbnail
# by up to 1, and photos of different parts were at least 2.7 apart.
_COPY_DISTANCE = 1.5


@cache
def _signs(pixels: int) -> Floats:
    """From a hash, which unlike NumPy's generators is the same in every version."""
    noise = hashlib.shake_128(b"gpnd sketch").digest(_SUMS * pixels)
    return np.where(np.frombuffer(noise, np.uint8) < 128, -1.0, 1.0).reshape(_SUMS, pixels)


def fingerprint(digest: str, thumbnail: Array | None) -> Fingerprint:
    if thumbnail is None:
        return Fingerprint(digest=digest)
    sums = _signs(thumbnail.size) @ thumbnail.ravel() / math.sqrt(thumbnail.size)
    return Fingerprint(digest=digest, sketch=np.rint(_STEPS * sums).astype(_STORED).tobytes().hex())


class Known:
    """Frames by their fingerprints. With `exact`, only equal content is the same frame."""

    def __init__(self, frames: Sequence[Fingerprint], exact: bool) -> None:
        self._digests = {frame.digest for frame in frames}
        self._sums = np.array([_sums(f.sketch) for f in frames if f.sketch and not exact])

    def __contains__(self, frame: Fingerprint) -> bool:
        if frame.digest in self._digests:
            return True
        if not (frame.sketch and len(self._sums)):
            return False
        distances = np.sqrt(np.square(self._sums - _sums(frame.sketch)).mean(axis=1))
        return bool(distances.min() <= _COPY_DISTANCE)


def _sums(sketch: str) -> Floats:
    return np.asarray(np.frombuffer(bytes.fromhex(sketch), _STORED) / _STEPS)
