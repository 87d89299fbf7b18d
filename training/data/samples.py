"""The pool of samples that the networks learn from. Its size is capped, whatever the data's."""

import math
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from runtime.arrays import Array
from runtime.model.manifest import Design
from runtime.scoring.tiling import Tiling, network_input

from ..backbone.descriptors import Descriptors
from ..settings import Settings
from .augmentation import moved
from .dataset import Dataset

_POOL_VALUES = 2**26  # 256 MB
_POOL_SAMPLES = 200_000
_TILES = 8


def sample_pool(
    dataset: Dataset, design: Design, settings: Settings, descriptors: Descriptors | None
) -> Tensor:
    """(views, P, m), of the training frames in turn. Each gives an equal share of its cells."""
    random = np.random.default_rng(settings.seed)
    size = descriptors.size if descriptors else math.prod(design.preprocessing.shape)
    room = min(_POOL_SAMPLES, _POOL_VALUES // size)
    moves = settings.data.shift > 0 or settings.data.rotation > 0
    count = min(room, settings.data.views if descriptors else room, len(dataset.split.train))
    if moves:  # few frames are each seen several times
        count = min(room, max(count, settings.data.views))
    each = max(1, min(room // count, len(design.inspected)))
    features = descriptors.fastest(design.tiling) if descriptors and design.tiling else None
    pool = np.empty((count, each, size), np.float32)
    views = _views(dataset, count, settings, random)
    for index, view in enumerate(tqdm(views, "sampling", count, disable=None)):
        samples = design.samples(view[None], features)[0]
        pool[index] = random.permutation(samples)[:each] if each < len(samples) else samples
    return torch.from_numpy(pool)


def some_tiles(dataset: Dataset, tiling: Tiling, seed: int) -> Tensor:
    """(B, H, W, C) input for the backbone, from random places in a few training frames."""
    random, tiles = np.random.default_rng(seed), []
    height, width = tiling.rows * tiling.cell_px, tiling.columns * tiling.cell_px
    for frame in dataset.load(list(islice(cycle(dataset.split.train), _TILES))):
        top, left = random.integers(np.subtract(frame.values.shape[:2], (height, width)) + 1)
        tiles.append(network_input(frame.values[top : top + height, left : left + width]))
    return torch.from_numpy(np.stack(tiles))


def _views(
    dataset: Dataset, count: int, settings: Settings, random: np.random.Generator
) -> Iterator[Array]:
    """Every other view is moved, so that both kinds are there however many frames there are."""
    frames, preprocessing = dataset.split.train, dataset.preprocessing
    for number, frame in enumerate(dataset.load(list(islice(cycle(frames), count)))):
        visit, index = divmod(number, len(frames))
        still = visit < 2 and (index + visit) % 2 == 0
        if (
            preprocessing.input == "row"
            or still
            or not (settings.data.shift or settings.data.rotation)
        ):
            yield frame.values
        else:
            yield moved(
                frame.values, preprocessing, settings.data.shift, settings.data.rotation, random
            )
