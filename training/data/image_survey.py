"""The first reading of the training images: their shape, depth, quality and copies."""

import base64
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import cv2
import numpy as np
from tqdm import tqdm

from runtime.arrays import Array
from runtime.errors import FrameError
from runtime.frames import Frame, Prepared, source_of
from runtime.inputs.copies import distinct, originals, thumbnail
from runtime.inputs.decoding import encode_image
from runtime.inputs.image import ImagePreprocessing, load_frame
from runtime.inputs.masks import read_mask
from runtime.inputs.photos import prepare_photo
from runtime.inputs.quality import Gates, exposure_of
from runtime.inputs.resizing import WHITE, usual_white_level
from runtime.prefetch import prefetch

from ..errors import TrainingError
from ..settings import Settings
from .dataset import Dataset
from .families import find_families
from .motion import find_motion
from .sketches import sketch
from .split import split_images

Done = TypeVar("Done")

_GLANCE = 15  # images that decide the working shape
_SMALLEST_SIDE = 16

log = logging.getLogger("gpnd")


def survey_images(
    frames: Sequence[Frame],
    settings: Settings,
    side_unit: int | None,
    known_good: Sequence[Frame] = (),
) -> Dataset:
    """Working sides are multiples of `side_unit`; with none, the working image is square.

    The `known_good` frames are numbered after the others, and are never held out.
    """
    first_known, frames = len(frames), [*frames, *known_good]
    if not len(frames):
        raise TrainingError("found no images: training needs photos of good parts")
    preprocessing = _preprocessing(frames, settings, side_unit)
    digests, thumbnails, sketches, facts, exposures = [], [], [], [], []
    photos = _each(partial(prepare_photo, preprocessing), frames)
    for image in tqdm(photos, "reading", len(frames), disable=None):
        assert image.size and image.brightness is not None and image.sharpness is not None
        digests.append(image.digest)
        thumbnails.append(thumbnail(image.values))
        sketches.append(sketch(image.values))
        facts.append((image.size[0] / image.size[1], image.brightness, image.sharpness))
        exposures.append(exposure_of(image.values))
    aspects, brightness, sharpness = zip(*facts, strict=True)
    most = settings.stored_frames(2 * math.prod(preprocessing.shape))
    known = frozenset(first_known + index for index in distinct(digests[first_known:]))
    copies = originals(thumbnails)
    families = find_families(sketches, copies)
    split = split_images(
        digests, copies, families, known, settings.data.held_out, most, settings.seed
    )
    left, top, right, bottom = preprocessing.roi
    aspect = float(np.median(aspects)) * (right - left) / (bottom - top)
    motion = find_motion([sketches[index] for index in sorted(set(copies))], aspect)

    def load(indices: Sequence[int]) -> Iterator[Prepared]:
        return _each(preprocessing.prepare, [frames[index] for index in indices])

    return Dataset(
        preprocessing.model_copy(update={"aspect_range": (min(aspects), max(aspects))}),
        split,
        digests,
        load,
        Gates.fit(brightness, sharpness),
        families,
        motion,
        known,
        float(np.median(exposures)),
    )


def _each(work: Callable[[Frame], Done], frames: Sequence[Frame]) -> Iterator[Done]:
    def named(frame: Frame) -> Done:
        try:
            return work(frame)
        except FrameError as error:
            raise TrainingError(f"{source_of(frame)}: {error}") from None

    return prefetch(named, frames)


def _preprocessing(
    frames: Sequence[Frame], settings: Settings, side_unit: int | None
) -> ImagePreprocessing:
    glance = frames[:: math.ceil(len(frames) / _GLANCE)]
    seen = [(pixels.shape, pixels.dtype) for pixels in _each(load_frame, glance)]
    height, width = sorted((shape[:2] for shape, _ in seen), key=lambda s: s[1] / s[0])[
        len(seen) // 2
    ]
    x, y, w, h = settings.frame.roi or (0, 0, width, height)
    if x + w > width or y + h > height:
        raise TrainingError(f"the region {x},{y},{w},{h} leaves the {width}x{height} images")
    size = settings.frame.size
    if settings.features.pretrained:  # its front end enlarges small photos
        size = min(size, max(w, h, _SMALLEST_SIDE))
    columns, rows = _working_size(w / h, size, side_unit)
    white_level = settings.frame.white_level or WHITE
    if not settings.frame.white_level and any(dtype == np.uint16 for _, dtype in seen):
        white_level = _white_level(frames)
    grey = side_unit is None and all(len(shape) == 2 for shape, _ in seen)
    ignored = _ignored(settings, (width, height), (x, y, w, h), (columns, rows))
    log.info("working at %dx%d for %dx%d source pixels", columns, rows, w, h)
    if side_unit:
        across, down = (side_unit * w / columns, side_unit * h / rows)
        log.info("one cell covers %.1fx%.1f source pixels; --size changes that", across, down)
    return ImagePreprocessing(
        width=columns,
        height=rows,
        channels=1 if grey else 3,
        white_level=white_level,
        eight_bit=bool(side_unit) and all(dtype == np.uint8 for _, dtype in seen),
        roi=(x / width, y / height, (x + w) / width, (y + h) / height),
        ignore_png=None if ignored is None else base64.b64encode(encode_image(ignored)).decode(),
    )


def _working_size(aspect: float, size: int, unit: int | None) -> tuple[int, int]:
    """About size² pixels in the frame's own proportions."""
    if unit is None:
        return size, size
    short = max(2, round(size / math.sqrt(max(aspect, 1 / aspect)) / unit))
    long = max(short, round((size / unit) ** 2 / short))
    return (long * unit, short * unit) if aspect > 1 else (short * unit, long * unit)


def _white_level(frames: Sequence[Frame]) -> int:
    peak = max(int(p.max()) for p in _each(load_frame, frames) if p.dtype == np.uint16)
    level = usual_white_level(peak)
    log.info("the brightest pixel is %d, so the white level is %d (--white-level)", peak, level)
    return level


def _ignored(
    settings: Settings, frame: tuple[int, int], roi: tuple[int, ...], working: tuple[int, int]
) -> Array | None:
    """The ignore mask at working resolution: 255 where it is at least half white."""
    if settings.frame.ignore_mask is None:
        return None
    x, y, w, h = roi
    try:
        mask = read_mask(settings.frame.ignore_mask, frame, painted=True)
    except FrameError as error:
        raise TrainingError(f"the ignore mask {settings.frame.ignore_mask}: {error}") from None
    marked = 255 * mask[y : y + h, x : x + w].view(np.uint8)
    ignored: Array = cv2.resize(marked, working, interpolation=cv2.INTER_AREA) > 127
    if ignored.all() or not ignored.any():
        raise TrainingError(
            f"the ignore mask covers {'all' if ignored.all() else 'none'} of the inspected area: "
            "paint what to ignore white, on black"
        )
    return np.where(ignored, 255, 0).astype(np.uint8)
