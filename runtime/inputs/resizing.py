"""Pixel types and resizing. The range comes from the type, never from the content."""

import cv2
import numpy as np

from ..arrays import Array, joined
from ..errors import FrameError
from .decoding import check_size

WHITE = 65535  # of a working image
_BAND_VALUES = 800_000  # few enough to stay in a core's own cache


def usual_white_level(peak: int) -> int:
    """Of the smallest usual sensor depth that holds `peak`."""
    return next(level for level in (1023, 4095, 16383, WHITE) if level >= peak)


class SeenWhite:
    """Where there is no model to say it: the white level that training would find so far."""

    def __init__(self) -> None:
        self._peak = 0

    def level(self, frame: Array) -> int:
        if frame.dtype.type != np.uint16:
            return WHITE
        self._peak = peak = max(self._peak, int(frame.max()))
        return usual_white_level(peak)


def checked(frame: object, white_level: int) -> Array:
    """A view of `frame` as (H, W) or (H, W, 3), or an error that says what is wrong with it."""
    if not isinstance(frame, np.ndarray):
        raise FrameError(f"expected a path, bytes or a NumPy array, got {type(frame).__name__}")
    if frame.size == 0:
        raise FrameError(f"the frame is empty: shape {frame.shape}")
    if frame.ndim != 2 and not (frame.ndim == 3 and frame.shape[2] in (1, 3, 4)):
        raise FrameError(f"expected HxW, or HxWxC with 1, 3 or 4 channels, got shape {frame.shape}")
    check_size(frame.shape[1], frame.shape[0])
    if frame.ndim == 3:
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    _check_range(frame, white_level)
    return frame


def _check_range(frame: Array, white_level: int) -> None:
    if frame.dtype.kind == "f":
        low, high = frame.min(), frame.max()
        if not 0 <= low <= high <= 1:  # NaN fails too
            raise FrameError(f"expected floats from 0 to 1, got values from {low} to {high}")
    elif frame.dtype.type not in (np.uint8, np.uint16):
        raise FrameError(f"expected uint8, uint16 or float pixels, got {frame.dtype}")
    elif frame.dtype != np.uint8 and white_level < WHITE and frame.max() > white_level:
        raise FrameError(
            f"a pixel is {frame.max()}, above the model's white level {white_level}: "
            f"set the camera's bit depth to {white_level.bit_length()}, as in training"
        )


def widened(frame: Array, white_level: int) -> Array:
    """uint16 with white at 65535."""
    if frame.dtype == np.uint8:
        return np.multiply(frame, 257, dtype=np.uint16, order="C")
    gain = WHITE if frame.dtype.kind == "f" else WHITE / white_level
    return np.rint(np.multiply(frame, gain, dtype=np.float32, order="C")).astype(np.uint16)


def resized(
    frame: Array, width: int, height: int, white_level: int, *, eight_bit: bool = False
) -> Array:
    """A working image by area averaging, which keeps thin lines.

    Whole-number shrinking comes first, band by band: it is OpenCV's fast path, and a large
    frame is never held in 16 bits. With `eight_bit`, the first halving is in 8 bits, which takes
    half the time. Either way, frames of all depths round alike.
    """
    if frame.shape[:2] == (height, width):
        return widened(frame, white_level)
    factor = 1
    while frame.shape[0] >= 2 * factor * height and frame.shape[1] >= 2 * factor * width:
        factor *= 2
    values = _BAND_VALUES * (4 if eight_bit else 1)  # a quarter of them is widened
    rows = factor * max(1, values // (factor * frame[0].size))
    bands = (frame[top : top + rows] for top in range(0, len(frame), rows))
    image = joined([_shrunk(band, factor, white_level, eight_bit) for band in bands])
    enlarges = image.shape[0] < height or image.shape[1] < width
    if enlarges:  # INTER_AREA averages only where both axes shrink
        shrunk = (min(width, image.shape[1]), min(height, image.shape[0]))
        image = cv2.resize(image, shrunk, interpolation=cv2.INTER_AREA)
    method = cv2.INTER_LINEAR if enlarges else cv2.INTER_AREA
    return cv2.resize(image, (width, height), interpolation=method)


def _shrunk(band: Array, factor: int, white_level: int, eight_bit: bool) -> Array:
    halvings = factor.bit_length() - 1
    band = (_narrowed if eight_bit and halvings else widened)(band, white_level)
    below, right = -band.shape[0] % factor, -band.shape[1] % factor
    if below or right:  # mirrored: a repeated last row would keep all its noise
        band = cv2.copyMakeBorder(band, 0, below, 0, right, cv2.BORDER_REFLECT_101)
    for _ in range(halvings):
        band = cv2.resize(band, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        band = widened(band, WHITE) if band.dtype == np.uint8 else band
    return band


def _narrowed(frame: Array, white_level: int) -> Array:
    if frame.dtype == np.uint8:
        return frame
    return cv2.convertScaleAbs(widened(frame, white_level), alpha=1 / 257)


def fitted(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    """A width and a height in the same shape, of which neither is over `max_side`."""
    zoom = min(1.0, (max_side or max(size)) / max(size))
    return max(1, round(size[0] * zoom)), max(1, round(size[1] * zoom))


def displayable(
    frame: Array,
    white_level: int = WHITE,
    size: tuple[int, int] | None = None,
    *,
    is_spare: bool = False,
) -> Array:
    """8-bit BGR to draw on, for pictures that people look at. A copy, unless `frame` is spare."""
    picture = _in_8_bits(checked(frame, white_level), white_level)
    if size and size != picture.shape[1::-1]:
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if picture.ndim == 2:
        return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    is_shared = not is_spare and np.may_share_memory(picture, frame)
    return picture.copy() if is_shared else np.ascontiguousarray(picture)


def _in_8_bits(frame: Array, white_level: int) -> Array:
    """Band by band, since the way there leads through floats."""
    if frame.dtype == np.uint8:
        return frame
    narrow, rows = np.empty(frame.shape, np.uint8), max(1, _BAND_VALUES // frame[0].size)
    for top in range(0, len(frame), rows):
        narrow[top : top + rows] = _narrowed(frame[top : top + rows], white_level)
    return narrow
