"""From settings to the rules of a model's score, and to its untrained networks."""

import torch

from runtime.scoring.geometry import Scoring, Weights
from runtime.scoring.weighting import Weighting

from .networks.architectures import Convolutional, Dense
from .networks.objectives import OBJECTIVES, Autoencoder
from .settings import Settings


def scoring_for(settings: Settings) -> Scoring:
    score, alone = settings.score, settings.networks.objective == "ae"  # the paper's baseline
    return Scoring(
        weights=Weights(latent=0, volume=0) if alone else score.weights,
        weighting=Weighting(
            neighbours=score.neighbours,
            relative=score.relative,
            blur_px=score.blur,
            contrast=score.contrast,
        ),
        project=score.project and not alone,
        worst=score.worst,
        shortlist=score.worst,  # the largest residuals are nearly always the lowest densities
        clusters=0 if alone else score.clusters,
    )


def architecture_for(settings: Settings, sample_size: int) -> Dense | Convolutional:
    side, width = settings.frame.size, settings.networks.width
    if settings.networks.dense:
        return Dense(sample_size, width)
    return Convolutional(side, sample_size // side**2, width)


def networks_for(settings: Settings, sample_size: int) -> Autoencoder:
    architecture = architecture_for(settings, sample_size)
    objective = OBJECTIVES[settings.networks.objective]
    return objective(architecture, settings, torch.zeros(2, sample_size))
