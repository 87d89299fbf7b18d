"""The kinds whose frame is one sample: a whole image, or a table's row."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from runtime.arrays import Array, Floats
from runtime.frames import Row
from runtime.inputs.tables.reading import array_rows, read_rows
from runtime.scoring.design import Design
from runtime.scoring.kinds import Rows, WholeImage

from ..assembly import architecture_for, scoring_for
from ..backbone.whole_frame import FrameDescriptor
from ..checkpoint import Checkpoint
from ..data.dataset import Dataset
from ..data.image_survey import survey_images
from ..data.samples import in_turn, pooled, room_for, views_of
from ..data.table_survey import survey_table
from ..errors import TrainingError
from ..settings import Settings
from .base import Good, Kind, Material, paths_in, photos_in
from .clusters import fit_clusters
from .gaussians import gaussian, ridged

# Only axes that vary this much more than the mean are whitened. More whitening forgives what good
# photos vary in, and that is also where other objects differ from them.
_RIDGE = 20
_FIT_SHARE, _FEWEST_FIT, _MOST_FIT = 0.2, 5, 64


def _design_keys(dataset: Dataset, settings: Settings) -> dict[str, Any]:
    size = math.prod(dataset.preprocessing.shape)
    return {
        "preprocessing": dataset.preprocessing,
        "gates": dataset.gates,
        "scoring": scoring_for(settings),
        "latent_size": settings.networks.latent_size,
        "widest_map": getattr(architecture_for(settings, size), "widest_map", 0),
    }


def _pool(
    dataset: Dataset,
    frames: Sequence[int],
    settings: Settings,
    sample: Callable[[Array], Floats],
    size: int,
) -> Tensor:
    """(views, m). `sample` turns (1, ...) prepared values into (1, 1, m), where m is `size`."""
    count = max(len(frames), settings.data.views if settings.data.moves else 0)
    plan = in_turn(frames, min(count, room_for(size)))
    random = np.random.default_rng(settings.seed)
    views = views_of(dataset, plan, settings.data, random)
    return pooled((sample(view[None])[0] for view in views), len(plan), random)[:, 0]


def _plain_pool(dataset: Dataset, design: Design, settings: Settings) -> Tensor:
    sample, size = partial(design.samples, features=None), math.prod(design.preprocessing.shape)
    return _pool(dataset, dataset.split.train, settings, sample, size)


class ImageKind(Kind):
    @classmethod
    def survey(cls, good: Good, known_good: Good, settings: Settings) -> Dataset:
        return survey_images(photos_in(good), settings, None, photos_in(known_good))

    @classmethod
    def design(cls, dataset: Dataset, settings: Settings) -> WholeImage:
        pretrained = settings.features.pretrained
        return WholeImage(pretrained=pretrained, **_design_keys(dataset, settings))

    @classmethod
    def material(
        cls, dataset: Dataset, settings: Settings, device: torch.device, earlier: Checkpoint | None
    ) -> Material:
        if (design := cls.design(dataset, settings)).pretrained:
            return _described(dataset, design, settings, device)
        return Material(_plain_pool(dataset, design, settings).to(device), dataset.split.train)


def _described(
    dataset: Dataset, design: WholeImage, settings: Settings, device: torch.device
) -> Material:
    """Nothing in it depends on the run's progress, so a resumed run fits the same again."""
    descriptor = FrameDescriptor.pretrained(settings, design.preprocessing.shape).to(device)
    learnt, fit = _learnt_and_fit(dataset)
    sample = partial(design.samples, features=descriptor.on_array)
    raw = _pool(dataset, learnt, settings, sample, len(descriptor.centre))
    steady = partial(ridged, ridge=_RIDGE, gains=torch.ones(raw.shape[1]))
    mean, whitener = (torch.from_numpy(a[0]) for a in gaussian(raw[:, None].numpy(), steady))
    pool = descriptor.whiten(raw.to(device), mean, whitener)
    return Material(pool, fit, descriptors=dict(descriptor.state_dict()))


def _learnt_and_fit(dataset: Dataset) -> tuple[list[int], list[int]]:
    """With one long sample for each photo, the networks learn photos by heart. So the densities
    get photos of their own, if there are enough."""
    frames = dataset.split.train
    count = min(max(round(_FIT_SHARE * len(frames)), _FEWEST_FIT), _MOST_FIT)
    fit = [frame for frame in frames if frame not in dataset.known_good][:count]
    if len(fit) < _FEWEST_FIT or 2 * len(fit) > len(frames):
        return frames, frames[:_MOST_FIT]
    return [frame for frame in frames if frame not in fit], fit


class VectorKind(Kind):
    @classmethod
    def survey(cls, good: Good, known_good: Good, settings: Settings) -> Dataset:
        if known_good:
            raise TrainingError("--known-good applies to photos; training leaves out no good rows")
        if not (paths := paths_in(good)):
            return survey_table(partial(array_rows, np.asarray(good), "<memory>"), settings)

        def rows() -> Iterator[Row]:
            for path in paths:
                yield from read_rows(path, header=settings.table.header)

        return survey_table(rows, settings)

    @classmethod
    def design(cls, dataset: Dataset, settings: Settings) -> Rows:
        return Rows(**_design_keys(dataset, settings))

    @classmethod
    def material(
        cls, dataset: Dataset, settings: Settings, device: torch.device, earlier: Checkpoint | None
    ) -> Material:
        design = cls.design(dataset, settings)
        pool, gaussians = _plain_pool(dataset, design, settings), {}
        if design.scoring.clusters and not earlier:
            arrays = fit_clusters(pool.numpy(), settings.seed).arrays
            gaussians["clusters"] = {key: torch.from_numpy(each) for key, each in arrays.items()}
        return Material(pool.to(device), dataset.split.train, gaussians=gaussians)
