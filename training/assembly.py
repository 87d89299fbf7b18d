"""From settings to the design of a model and its untrained networks."""

import math

import torch

from runtime.model.manifest import Design
from runtime.scoring.geometry import Scoring, Weights
from runtime.scoring.weighting import Weighting

from .backbone.descriptors import plan_tiling
from .data.dataset import Dataset
from .networks.architectures import Convolutional, Dense
from .networks.objectives import OBJECTIVES, Autoencoder
from .settings import Settings


def completed(settings: Settings, sample_size: int, samples: int) -> Settings:
    """With what only the data can tell: steps from epochs, and a latent size that leaves k ≥ 1."""
    steps = settings.schedule.epochs and settings.schedule.epochs * math.ceil(
        samples / settings.schedule.batch
    )
    latent_size = min(settings.networks.latent_size, 7 * sample_size // 10)
    return settings.changed(steps=steps or settings.schedule.steps, latent_size=latent_size)


def design_for(dataset: Dataset, settings: Settings) -> Design:
    patches = settings.kind == "patch"
    scoring = Scoring(
        weights=settings.score.weights,
        weighting=Weighting(
            relative=settings.score.relative,
            blur_px=settings.score.blur,
            contrast=settings.score.contrast,
        ),
        project=settings.score.project,
        worst=settings.score.worst,
        shortlist=settings.score.worst + math.ceil(settings.score.worst**0.5) if patches else 1,
    )
    if settings.networks.objective == "ae":  # the paper's baseline: the residual alone
        alone = {"weights": Weights(latent=0, volume=0), "project": False}
        scoring = scoring.model_copy(update=alone)
    convolutional = _convolutional(settings, math.prod(dataset.preprocessing.shape))
    return Design(
        kind=settings.kind,
        preprocessing=dataset.preprocessing,
        tiling=plan_tiling(*dataset.preprocessing.shape[:2]) if patches else None,
        gates=dataset.gates,
        scoring=scoring,
        latent_size=settings.networks.latent_size,
        widest_map=convolutional.widest_map if convolutional else 0,
    )


def networks_for(settings: Settings, sample_size: int) -> Autoencoder:
    architecture = _convolutional(settings, sample_size) or Dense(
        sample_size, settings.networks.width
    )
    return OBJECTIVES[settings.networks.objective](
        architecture, settings, torch.zeros(2, sample_size)
    )


def _convolutional(settings: Settings, sample_size: int) -> Convolutional | None:
    if settings.kind != "image" or settings.networks.dense:
        return None
    return Convolutional(
        settings.frame.size, sample_size // settings.frame.size**2, settings.networks.width
    )
