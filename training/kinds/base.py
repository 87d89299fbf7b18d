"""What a training run asks of its kind."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from runtime.arrays import Array
from runtime.frames import Frame
from runtime.inputs.decoding import find_images, is_image_name
from runtime.scoring.design import Design

from ..checkpoint import Checkpoint
from ..data.dataset import Dataset
from ..errors import TrainingError
from ..settings import Settings

# A folder or a table, several of them, the images themselves, or an array of rows.
Good = str | os.PathLike[str] | Sequence[Frame] | Array


@dataclass(frozen=True)
class Material:
    """What the networks learn from, and what was fitted on the way to it."""

    pool: Tensor  # (samples, m)
    fit: Sequence[int]  # the frames to which export may fit the densities
    variants: list[list[int]] = field(default_factory=list)  # these four as in `Checkpoint`
    reserved: list[list[int]] = field(default_factory=list)
    descriptors: dict[str, Tensor] = field(default_factory=dict)
    gaussians: dict[str, dict[str, Tensor]] = field(default_factory=dict)


class Kind:
    @classmethod
    def survey(cls, good: Good, known_good: Good, settings: Settings) -> Dataset:
        raise NotImplementedError

    @classmethod
    def design(cls, dataset: Dataset, settings: Settings) -> Design:
        raise NotImplementedError

    @classmethod
    def material(
        cls, dataset: Dataset, settings: Settings, device: torch.device, earlier: Checkpoint | None
    ) -> Material:
        """What `earlier`, an interrupted run of the same, has fitted is not fitted again."""
        raise NotImplementedError


def paths_in(good: Good) -> list[Path] | None:
    """None if it holds frames or rows, and not their places."""
    given = [good] if isinstance(good, str | os.PathLike) else good
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    for path in paths:
        if not path.exists():
            raise TrainingError(f"{path} does not exist")
    return paths if len(paths) == len(given) else None


def photos_in(good: Good) -> list[Frame]:
    if (paths := paths_in(good)) is None:
        return list(good)  # type: ignore[arg-type]
    if len(paths) == 1 and not paths[0].is_dir() and not is_image_name(paths[0].name):
        raise TrainingError(f"{paths[0]} is not a folder of images; a table needs --kind vector")
    return [photo for path in paths for photo in find_images(path)]
