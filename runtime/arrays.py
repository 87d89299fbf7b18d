"""Array types. Axes: B frames, P samples of a frame, m sample size, n latent size, H, W, C."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Floats = Array  # of any width; OpenCV's stubs do not keep the element type
