"""Telling our own overlays from photos. Painted heat would pass for the look of a good part."""

import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..errors import FrameError
from ..frames import Frame, Prepared, source_of
from .decoding import find_images
from .image import ImagePreprocessing, load_frame

_OWN_NAME = re.compile(r".*\.(pass|review|reject)\.png|gpnd-.*-overlay\.jpg", re.DOTALL)
_TAG = np.unpackbits(np.frombuffer(b"gpndheat", np.uint8)).reshape(8, 8).astype(bool)
_BOX_RED = np.array([0, 0, 255], np.uint8)


class OverlayError(FrameError):
    """A picture that gpnd drew was given as a photo."""


def prepare_photo(preprocessing: ImagePreprocessing, frame: Frame) -> Prepared:
    """As `preprocessing.prepare`, for frames to learn from or to measure on."""
    pixels, source = load_frame(frame, preprocessing.white_level), source_of(frame)
    if _OWN_NAME.fullmatch(Path(source).name):
        raise OverlayError("its name is that of an overlay; if it is a photo, rename it")
    if pixels.dtype == np.uint8 and (_is_tagged(pixels) or _has_region_box(pixels)):
        raise OverlayError("it is an overlay that gpnd drew; give the photo itself")
    return replace(preprocessing.prepare(pixels), source=source)


def images_by_kind(path: Path) -> dict[str, list[Path]]:
    """Each sub-folder is a kind, whatever lies below it. The folder's own images have no name."""
    kinds: dict[str, list[Path]] = {}
    for image in find_images(path):
        folders = image.relative_to(path).parts[:-1]
        kinds.setdefault(folders[0] if folders else "", []).append(image)
    return kinds


def tagged(overlay: Array) -> Array:
    """Marks a BGR overlay in place, with 8×8 pixels in its corner that outlast JPEG."""
    if min(overlay.shape[:2]) >= len(_TAG):
        overlay[: len(_TAG), : len(_TAG)] = 255 * _TAG[..., None]
    return overlay


def _is_tagged(pixels: Array) -> bool:
    corner = np.atleast_3d(pixels[: len(_TAG), : len(_TAG)])
    return np.array_equal(corner.mean(axis=2) > 127, _TAG)


def _has_region_box(pixels: Array) -> bool:
    """Overlays with no tag still show a reject's region: a thin rectangle of pure red."""
    if pixels.ndim == 2 or not (red := cv2.inRange(pixels, _BOX_RED, _BOX_RED)).any():
        return False
    too_thick = max(red.shape) // 400 + 5
    lines = cv2.morphologyEx(red, cv2.MORPH_TOPHAT, np.ones((too_thick, too_thick), np.uint8))
    outlines, tree = cv2.findContours(lines, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = (outline for i, outline in enumerate(outlines) if tree[0, i, 3] >= 0)  # have a parent
    return any(map(_is_rectangle, holes))


def _is_rectangle(hole: Array) -> bool:
    """Upright, and more than a speck. The outline of a hole cuts half a pixel off each corner."""
    width, height = np.ptp(hole[:, 0], axis=0)
    return bool(min(width, height) >= 6 and cv2.contourArea(hole) >= width * height - 2)
