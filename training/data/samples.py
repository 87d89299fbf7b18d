"""The pool of samples that the networks learn from. Its size is capped, whatever the data's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from runtime.arrays import Array, Floats
from runtime.inputs.image import ImagePreprocessing

from ..settings import DataSettings
from .augmentation import moved
from .dataset import Dataset

_POOL_VALUES = 2**26  # 256 MB
_POOL_SAMPLES = 200_000


def room_for(sample_size: int) -> int:
    return min(_POOL_SAMPLES, _POOL_VALUES // sample_size)


def in_turn(frames: Sequence[int], count: int) -> list[int]:
    """The frame of each of `count` views. Each frame's views are together, to be read once."""
    return list(Counter(islice(cycle(frames), count)).elements())


def views_of(
    dataset: Dataset,
    plan: Sequence[int],
    settings: DataSettings,
    random: np.random.Generator,
    *,
    stills: bool = True,
) -> Iterator[Array]:
    """`plan` comes from `in_turn`. With `stills`, each frame is seen once as it is, except that
    every other frame that has only one view is moved, so that both kinds are always there."""
    counts, preprocessing = Counter(plan), dataset.preprocessing
    frames = zip(dataset.load(list(counts)), counts.values(), strict=True)
    for number, (frame, count) in enumerate(frames):
        for view in range(count):
            if not settings.moves or (stills and view == 0 and (count > 1 or number % 2 == 0)):
                yield frame.values
            else:
                assert isinstance(preprocessing, ImagePreprocessing)
                yield moved(frame.values, preprocessing, settings, random)


def pooled(views: Iterable[Floats], count: int, random: np.random.Generator) -> Tensor:
    """(count, P', m) from so many views' (P, m) samples. Each gives an equal share."""
    pool = np.empty(0)
    for index, samples in enumerate(tqdm(views, "sampling", count, disable=None)):
        if not index:
            each = max(1, min(room_for(samples.shape[1]) // count, len(samples)))
            pool = np.empty((count, each, samples.shape[1]), np.float32)
        chosen = random.permutation(len(samples))[:each] if each < len(samples) else slice(None)
        pool[index] = samples[chosen]
    return torch.from_numpy(pool)
