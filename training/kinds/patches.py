"""The patch kind. A first glance at the photos decides what to learn, and a second learns it."""

import logging
import math
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor

from runtime.arrays import Floats
from runtime.inputs.image import ImagePreprocessing
from runtime.inputs.quality import Exposure
from runtime.scoring.kinds import Patches
from runtime.scoring.tiling import Tiling, network_input

from ..assembly import scoring_for
from ..backbone.descriptors import CELL_PX, Axes, Descriptors, plan_tiling
from ..checkpoint import Checkpoint
from ..data.dataset import Dataset
from ..data.image_survey import survey_images
from ..data.samples import in_turn, pooled, views_of
from ..settings import Settings
from .base import Good, Kind, Material, photos_in
from .gaussians import Summaries
from .screening import worth_learning

_FIT_FRAMES = 40  # each gives hundreds of samples
_GLANCE_VIEWS = 100  # at the least; every frame has one
_WHITENING_SAMPLES = 50_000
_TILES = 8
_RESERVED_EVERY, _MOST_RESERVED = 5, 8

log = logging.getLogger("gpnd")


class PatchKind(Kind):
    @classmethod
    def survey(cls, good: Good, known_good: Good, settings: Settings) -> Dataset:
        return survey_images(photos_in(good), settings, CELL_PX, photos_in(known_good))

    @classmethod
    def design(cls, dataset: Dataset, settings: Settings) -> Patches:
        assert isinstance(dataset.preprocessing, ImagePreprocessing)
        height, width, _ = dataset.preprocessing.shape
        return Patches(
            preprocessing=dataset.preprocessing,
            tiling=plan_tiling(height, width),
            exposure=Exposure(usual=dataset.exposure, slack=settings.data.light),
            gates=dataset.gates,
            scoring=scoring_for(settings),
            latent_size=settings.networks.latent_size,
        )

    @classmethod
    def material(
        cls, dataset: Dataset, settings: Settings, device: torch.device, earlier: Checkpoint | None
    ) -> Material:
        backbone = _Backbone(dataset, cls.design(dataset, settings), settings, device)
        if earlier:
            backbone.descriptors.load_state_dict(earlier.descriptors)
            variants = earlier.variants or [dataset.split.train]
            return Material(backbone.pool(_plan(variants, settings)), ())
        (main, *rare), axes = backbone.glance()
        reserved = [_reserve(frames) for frames in rare]
        variants = [main, *(sorted({*a} - {*b}) for a, b in zip(rare, reserved, strict=True))]
        plan, summaries = _plan(variants, settings), Summaries(backbone.design, axes, settings)
        pool = backbone.pool(plan, summaries)
        learnt = set(plan)
        log.info("learning from %d photos, in %d views", len(learnt), len(plan))
        return Material(
            pool,
            [frame for frame in dataset.split.train if frame in learnt][:_FIT_FRAMES],
            variants,
            reserved,
            dict(backbone.descriptors.state_dict()),
            summaries.fitted(plan, variants, dataset.families),
        )


def _reserve(frames: list[int]) -> list[int]:
    """Some of a rare variant's frames. From so few, new ones may score far below the learnt."""
    return frames[::_RESERVED_EVERY][:_MOST_RESERVED]


def _plan(variants: list[list[int]], settings: Settings) -> list[int]:
    """The frame of each view. A rare variant gets more than its share."""
    shares = np.sqrt([len(frames) for frames in variants])
    wanted = settings.data.views * shares / shares.sum()
    return [
        frame
        for frames, count in zip(variants, np.ceil(wanted).astype(int).tolist(), strict=True)
        for frame in in_turn(frames, count if settings.data.moves else min(count, len(frames)))
    ]


class _Backbone:
    """The descriptors at work on the training frames."""

    def __init__(
        self, dataset: Dataset, design: Patches, settings: Settings, device: torch.device
    ) -> None:
        self.design, self._dataset, self._settings, self._device = design, dataset, settings, device
        tiles = _some_tiles(dataset, design.tiling, settings.seed).to(device)
        self.descriptors = Descriptors.pretrained(settings.features, tiles)
        self._unwhitened = self.descriptors.fastest(design.tiling)

    def glance(self) -> tuple[list[list[int]], Axes]:
        """The frames to learn, by variant. The whitening is fitted to these alone."""
        settings, dataset = self._settings, self._dataset
        known_first = sorted(dataset.split.train, key=lambda f: f not in dataset.known_good)
        frames = known_first[: settings.data.views]
        random = np.random.default_rng([1, settings.seed])
        each = math.ceil(min(_GLANCE_VIEWS, settings.data.views) / len(frames))
        plan = in_turn(frames, each * len(frames))
        raw = pooled(self._raw(plan, random, stills=False), len(plan), random).to(self._device)
        raw = raw.view(len(frames), each, *raw.shape[1:])
        self._whiten(raw)
        variants = worth_learning(raw, self.descriptors.project, frames, dataset, settings)
        kept = torch.from_numpy(np.isin(frames, np.concatenate(variants)))
        return variants, self._whiten(raw[kept])

    def pool(self, plan: Sequence[int], summaries: Summaries | None = None) -> Tensor:
        """(samples, m), whitened."""
        random = np.random.default_rng(self._settings.seed)

        def whitened(raw: Floats) -> Floats:
            x = self.descriptors.project(torch.from_numpy(raw).to(self._device)).cpu().numpy()
            if summaries:
                summaries.add(x)
            return x

        views = map(whitened, self._raw(plan, random, stills=True))
        return pooled(views, len(plan), random).flatten(0, 1).to(self._device)

    def _raw(
        self, plan: Sequence[int], random: np.random.Generator, *, stills: bool
    ) -> Iterator[Floats]:
        for view in views_of(self._dataset, plan, self._settings.data, random, stills=stills):
            yield self.design.samples(view[None], self._unwhitened)[0]

    def _whiten(self, raw: Tensor) -> Axes:
        cells = raw.flatten(0, -2)
        some = np.random.default_rng(0).permutation(len(cells))[:_WHITENING_SAMPLES]
        return self.descriptors.whiten(cells[some], self._settings.features.whitening)


def _some_tiles(dataset: Dataset, tiling: Tiling, seed: int) -> Tensor:
    """(B, H, W, C) input for the backbone, from random places in a few training frames."""
    random, tiles = np.random.default_rng(seed), []
    height, width, _ = tiling.input_shape
    for frame in dataset.load(list(islice(cycle(dataset.split.train), _TILES))):
        top, left = random.integers(np.subtract(frame.values.shape[:2], (height, width)) + 1)
        tiles.append(network_input(frame.values[top : top + height, left : left + width]))
    return torch.from_numpy(np.stack(tiles))
