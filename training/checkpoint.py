"""The checkpoint: all that export needs, as tensors and plain values. Nothing in it is code."""

import io
import json
import math
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor

from runtime.frames import Prepared
from runtime.model.atomic import write_atomic
from runtime.model.migrations import CHECKPOINT_FORMAT
from runtime.schema import validating
from runtime.scoring.design import Design
from runtime.scoring.kinds import AnyDesign

from .assembly import networks_for
from .errors import CheckpointError
from .networks.objectives import Autoencoder
from .settings import Settings


@dataclass(frozen=True)
class Stored:
    """Prepared frames kept for export."""

    values: Tensor  # (B, H, W, C) uint16, or (B, m) float32
    sources: list[str]

    @classmethod
    def of(cls, frames: Sequence[Prepared]) -> Self:
        values = torch.from_numpy(np.stack([frame.values for frame in frames]))
        return cls(values, [frame.source for frame in frames])

    def frames(self) -> list[Prepared]:
        return list(map(Prepared, self.sources, self.values.numpy()))


ToTeach = dict[str, dict[str, Stored]]  # by "good" or "defective", and then by kind


@dataclass(frozen=True)
class Checkpoint:
    settings: Settings
    design: Design
    digests: str  # of every frame given to training, one a line
    descriptors: dict[str, Tensor]  # the backbone and its projection; empty without one
    progress: dict[str, Any]  # see `Trainer.state`
    fit: Stored  # training frames, for the densities
    held_out: Stored  # for γ; no density is fitted to them
    independent: bool  # no held-out frame nearly copies a training frame
    variants: list[list[int]]  # the frames that are learnt, by variant of the product
    reserved: list[Stored]  # of each rare variant, frames that are not learnt
    gaussians: dict[str, dict[str, Tensor]]  # the arrays of each `Gaussians`, or of `Clusters`
    to_teach: ToTeach = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return bool(self.progress["step"] == self.settings.schedule.steps)

    @property
    def sample_size(self) -> int:
        if self.descriptors:
            return sum(len(v) for key, v in self.descriptors.items() if key.endswith("centre"))
        return math.prod(self.design.preprocessing.shape)

    def networks(self) -> Autoencoder:
        """As trained, in evaluation mode."""
        networks = networks_for(self.settings, self.sample_size)
        networks.load_state_dict(self.progress["networks"])
        return networks.eval().requires_grad_(False)

    def save(self, path: Path) -> None:
        content = {each.name: getattr(self, each.name) for each in fields(self)}
        content["settings"] = json.dumps(self.settings.as_keys())
        content["design"] = self.design.model_dump_json()
        content |= {name: vars(content[name]) for name in ("fit", "held_out")}
        content["reserved"] = list(map(vars, self.reserved))
        content["to_teach"] = _each_kind(vars, self.to_teach)
        buffer = io.BytesIO()  # torch would report a full disk as a fault of its archive
        torch.save({"format": CHECKPOINT_FORMAT.version, **content}, buffer)
        write_atomic(path, buffer.getvalue())

    @classmethod
    def load(cls, path: Path) -> Self:
        content = _read(path)
        try:
            with validating(path, CheckpointError):
                content["settings"] = Settings.from_keys(json.loads(content["settings"]))
                content["design"] = TypeAdapter(AnyDesign).validate_json(content["design"])
            content |= {name: Stored(**content[name]) for name in ("fit", "held_out")}
            content["reserved"] = [Stored(**each) for each in content["reserved"]]
            content["to_teach"] = _each_kind(lambda s: Stored(**s), content.get("to_teach", {}))
            return cls(**content)
        except (KeyError, TypeError):
            raise CheckpointError(f"{path} is not a gpnd checkpoint") from None


def _each_kind(change: Callable[[Any], Any], to_teach: dict[str, Any]) -> dict[str, Any]:
    return {
        label: {kind: change(each) for kind, each in kinds.items()}
        for label, kinds in to_teach.items()
    }


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise CheckpointError(f"no checkpoint at {path}: gpnd-train makes one")
    try:
        with zipfile.ZipFile(path) as archive:
            whole = archive.testzip() is None  # torch does not check the archive's sums
        content = torch.load(path, map_location="cpu", weights_only=True) if whole else None
    except Exception:  # the unpickler raises whatever the bytes lead it to
        content = None
    if not isinstance(content, dict) or "format" not in content:
        raise CheckpointError(f"{path} is damaged, or is not a gpnd checkpoint")
    content = CHECKPOINT_FORMAT.upgraded(content, path, CheckpointError)
    del content["format"]
    return content
