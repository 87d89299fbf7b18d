"""Raw Bayer mosaics, which a colour camera gives when it is set to a grey pixel format."""

import cv2
import numpy as np

from ..arrays import Array

_SAMPLED = 24  # places along each side at which a mosaic is looked for
_STEADY = 5.0  # standard errors by which a mosaic's zigzag differs from none
_TINT_BLUR = 2.0  # blocks of 2x2 pixels


def looks_like_mosaic(pixels: Array) -> bool:
    """Grey, but with rows that zigzag in step all over it, as they do behind a Bayer filter."""
    if pixels.ndim != 2 or pixels.dtype.kind != "u" or min(pixels.shape) < 4:
        return False
    down, across = (2 * max(1, side // (2 * _SAMPLED)) for side in pixels.shape)
    for rows in (pixels[0::down], pixels[1::down]):
        left, middle, right = (rows[:, x:][:, : pixels.shape[1] - 2 : across] for x in range(3))
        zigzag = (2.0 * middle - left - right).ravel()
        if abs(zigzag.sum()) > _STEADY * np.sqrt(zigzag @ zigzag):
            return True
    return False


def in_colour(mosaic: Array) -> Array:
    """The mosaic's detail with a smooth tint: plain demosaicing gives fringes that are rejects."""
    (a, b), (c, d) = ([mosaic[y::16, x::16].mean() for x in (0, 1)] for y in (0, 1))
    green_first = int(abs(a - d) < abs(b - c))  # a block's two green pixels are alike
    plain = cv2.cvtColor(mosaic, (cv2.COLOR_BayerRGGB2BGR, cv2.COLOR_BayerGRBG2BGR)[green_first])
    half = cv2.resize(plain, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)
    fringed = half - cv2.cvtColor(half[..., 1], cv2.COLOR_GRAY2BGR)
    smooth = cv2.GaussianBlur(cv2.medianBlur(fringed, 3), (0, 0), _TINT_BLUR)
    tint = cv2.resize(smooth, mosaic.shape[::-1])
    green = mosaic.astype(np.float32)
    green[0::2, green_first::2] -= tint[0::2, green_first::2, 2]
    green[1::2, 1 - green_first :: 2] -= tint[1::2, 1 - green_first :: 2, 0]
    depth = cv2.CV_8U if mosaic.dtype == np.uint8 else cv2.CV_16U
    colour = cv2.add(cv2.cvtColor(green, cv2.COLOR_GRAY2BGR), tint, dtype=depth)
    np.minimum(colour, mosaic.max(), out=colour)  # or it could pass the white level
    return colour
