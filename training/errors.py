"""The errors of training."""

from runtime.errors import GpndError


class TrainingError(GpndError):
    """The data or the settings cannot give a model."""


class CheckpointError(GpndError):
    """A checkpoint is missing, damaged, unfinished or not meant for this version."""
