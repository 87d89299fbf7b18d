"""The one way in which a mask is read, whichever paint or labelling program saved it."""

import io
import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from ..arrays import Array
from ..errors import FrameError
from .decoding import decode_image, read_content

_ASPECT_SLACK = 0.02


def read_mask(path: Path, size: tuple[int, int] | None = None, *, painted: bool = False) -> Array:
    """(H, W) bool, fitted to a frame of `size` (width, height), whose shape it must have.

    Any label but 0 marks a pixel. Soft edges, as in a `painted` mask or a JPEG, count from half.
    """
    content = read_content(path)
    colours = np.atleast_3d(decode_image(content, str(path))).max(axis=2)
    with Image.open(io.BytesIO(content)) as picture:
        soft, levels = painted or picture.format == "JPEG", _levels(picture, colours, painted)
    marked = levels > (levels.max() / 2 if soft else 0)
    if marked.all() and levels.min() < levels.max():
        raise FrameError("the mask has no background: mark in white, on black")
    return _fitted(marked, size) if size else marked


def _levels(picture: Image.Image, colours: Array, painted: bool) -> Array:
    """How strongly each pixel is marked."""
    if picture.has_transparency_data:
        alpha = np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))[..., 3]
        if alpha.min() < alpha.max():
            return _layer_levels(alpha, colours)
    if picture.mode == "P" and not painted:
        return _palette_levels(np.asarray(ImageOps.exif_transpose(picture)), colours)
    return colours


def _layer_levels(alpha: Array, colours: Array) -> Array:
    """Whatever is drawn on a clear layer marks, in black too, unless it is a mask on black."""
    drawn = colours[alpha > alpha.max() / 2]
    on_black = drawn.min() == 0 < drawn.max()
    return np.where(alpha > 0, colours, 0) if on_black else alpha


def _palette_levels(indices: Array, colours: Array) -> Array:
    """Labelling programs keep entry 0 for the background, in any colour. Others keep black."""
    black = colours == 0
    if not black.any() or black[indices == 0].any():
        return indices
    if black.mean() > 0.5 or indices.all():
        return colours
    raise FrameError(
        "the mask's background could be its first palette entry or its black one: "
        "save it in grey, marked in white on black"
    )


def _fitted(mask: Array, size: tuple[int, int]) -> Array:
    (height, width), rounding = mask.shape, 1 / min(mask.shape)
    if abs(math.log(width / height * size[1] / size[0])) > max(_ASPECT_SLACK, rounding):
        raise FrameError(
            f"the mask is {width}x{height}, another shape than the image's {size[0]}x{size[1]}: "
            "draw it over the whole image"
        )
    return stretched(mask, size)


def stretched(mask: Array, size: tuple[int, int]) -> Array:
    resized = cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(resized, bool)
