"""Array types. Axes: B frames, P samples of a frame, m sample size, n latent size, H, W, C."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = Array  # of any width; OpenCV's stubs do not keep the element type


def joined(parts: list[Array], axis: int = 0) -> Array:
    """`np.concatenate`, which would copy a single part."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)
