"""The kinds whose frame is one sample: a whole image, or a table's row."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from runtime.frames import Row
from runtime.inputs.tables.reading import array_rows, read_rows
from runtime.scoring.design import Design
from runtime.scoring.kinds import Rows, WholeImage

from ..assembly import architecture_for, scoring_for
from ..checkpoint import Checkpoint
from ..data.dataset import Dataset
from ..data.image_survey import survey_images
from ..data.samples import in_turn, pooled, room_for, views_of
from ..data.table_survey import survey_table
from ..errors import TrainingError
from ..settings import Settings
from .base import Good, Kind, Material, paths_in, photos_in
from .clusters import fit_clusters


class _OneSample(Kind):
    design_type: type[Design]

    @classmethod
    def design(cls, dataset: Dataset, settings: Settings) -> Design:
        size = math.prod(dataset.preprocessing.shape)
        return cls.design_type(
            kind=settings.kind,
            preprocessing=dataset.preprocessing,
            gates=dataset.gates,
            scoring=scoring_for(settings),
            latent_size=settings.networks.latent_size,
            widest_map=getattr(architecture_for(settings, size), "widest_map", 0),
        )

    @classmethod
    def material(
        cls, dataset: Dataset, settings: Settings, device: torch.device, earlier: Checkpoint | None
    ) -> Material:
        design, frames = cls.design(dataset, settings), dataset.split.train
        count = max(len(frames), settings.data.views if settings.data.moves else 0)
        plan = in_turn(frames, min(count, room_for(math.prod(design.preprocessing.shape))))
        random = np.random.default_rng(settings.seed)
        views = views_of(dataset, plan, settings.data, random)
        pool = pooled((design.samples(view[None], None)[0] for view in views), len(plan), random)
        gaussians = {}
        if design.scoring.clusters and not earlier:
            arrays = fit_clusters(pool[:, 0].numpy(), settings.seed).arrays
            gaussians["clusters"] = {key: torch.from_numpy(each) for key, each in arrays.items()}
        return Material(pool[:, 0].to(device), frames, gaussians=gaussians)


class ImageKind(_OneSample):
    design_type = WholeImage

    @classmethod
    def survey(cls, good: Good, known_good: Good, settings: Settings) -> Dataset:
        return survey_images(photos_in(good), settings, None, photos_in(known_good))


class VectorKind(_OneSample):
    design_type = Rows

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
