"""Every choice in training, and its default for each kind and preset."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    StrictBool,
    model_validator,
)

from runtime.model.manifest import Kind
from runtime.schema import Record, validating
from runtime.scoring.geometry import Weights

from .errors import TrainingError

Preset = Literal["fast", "accurate"]
Objective = Literal["aae", "p-aae", "p-vae", "ae", "cvae-mmi"]

_STORED_BYTES = 128 * 2**20  # for each of the two sets of frames in a checkpoint
_ONLY_FOR = {
    "patch": {
        "backbone",
        "backbone_file",
        "streamline",
        "pruning",
        "second_backbone",
        "second_backbone_file",
        "screen",
        "views",
        "whitening",
        "worst",
        "position",
        "relative",
        "layout",
    },
    "image": {"dense", "blur", "contrast"},
    "patch image": {"size", "roi", "ignore_mask", "white_level", "shift", "rotation"},
    "vector": {"ignore_columns", "header"},
}


class Information(Record):
    """Weights of the three mutual-information terms of `cvae-mmi`. Zero switches one off."""

    latent: NonNegativeFloat = 0.01
    output: NonNegativeFloat = 0.01
    hidden: NonNegativeFloat = 0.01


class Settings(Record):
    """Make one with `resolve`. docs/training.md describes the keys."""

    kind: Kind
    preset: Preset
    seed: int = Field(default=0, ge=0, lt=2**32)
    held_out: float = Field(default=0.2, gt=0, le=0.5)

    size: int = Field(default=32, ge=16, le=8192)
    roi: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    ignore_mask: Path | None = None
    white_level: int | None = Field(default=None, ge=1, le=65535)
    shift: float = Field(default=0, ge=0, le=0.5)
    rotation: float = Field(default=0, ge=0, le=180)

    backbone: str = "tf_efficientnet_b0.ns_jft_in1k"
    backbone_file: Path | None = None
    streamline: bool = False
    pruning: float = Field(default=0, ge=0, le=0.75)
    second_backbone: str = ""
    second_backbone_file: Path | None = None
    views: PositiveInt = 400
    screen: float = Field(default=0, ge=0, le=0.15)  # more would no longer stand out
    whitening: float = Field(default=0.5, ge=0, le=0.5)
    position: float = Field(default=0, ge=0, le=1)
    relative: float = Field(default=0, ge=0, le=0.5)
    layout: NonNegativeFloat = 0
    worst: PositiveInt = 1

    dense: StrictBool = False
    blur: float = Field(default=0, ge=0, le=16)
    contrast: float = Field(default=0, ge=0, le=1)

    ignore_columns: tuple[str, ...] = ()
    header: bool = True

    objective: Objective
    width: int = Field(ge=4)
    latent_size: PositiveInt
    noise: NonNegativeFloat = 0
    reconstruction_weight: float = Field(gt=0)
    information: Information = Information()
    steps: PositiveInt
    epochs: PositiveInt | None = None  # takes the place of `steps`
    batch: int = Field(ge=2)
    learning_rate: float = Field(gt=0)
    anneal: bool = True
    focus: NonNegativeFloat = 0  # samples are drawn in proportion to this power of their error
    weights: Weights = Weights()
    project: bool = True  # False takes the whole residual's norm for ρ

    @model_validator(mode="after")
    def _square_side(self) -> Self:
        if self.kind == "image" and self.size not in (16, 32, 64, 128, 256):
            raise ValueError(f"the image kind takes size 16, 32, 64, 128 or 256, got {self.size}")
        return self

    @model_validator(mode="after")
    def _file_has_a_backbone(self) -> Self:
        if self.second_backbone_file and not self.second_backbone:
            raise ValueError("second_backbone_file needs the preset accurate, or second_backbone")
        return self

    @classmethod
    def resolve(cls, file: Path | None = None, **choices: Any) -> Self:
        """`choices` that are not None, over a TOML file, over the kind's and preset's defaults."""
        given = _read(file) | {key: value for key, value in choices.items() if value is not None}
        if choices.get("steps") and not choices.get("epochs"):
            given.pop("epochs", None)
        kind, preset = str(given.setdefault("kind", "patch")), given.setdefault("preset", "fast")
        defaults = _DEFAULTS.get(kind, {}) | (
            _ACCURATE.get(kind, {}) if preset == "accurate" else {}
        )
        if kind == "image" and not given.get("dense", _suits_dense(given)):
            defaults |= _CONVOLUTIONAL
        if isinstance(given.get("weights"), dict):
            given["weights"] = defaults.get("weights", {}) | given["weights"]
        with validating(file or "settings", TrainingError):
            settings = cls.model_validate(defaults | given)
        for kinds, keys in _ONLY_FOR.items():
            if kind not in kinds.split() and (misplaced := sorted(keys & given.keys())):
                raise TrainingError(f"{misplaced[0]} does not apply to the {kind} kind")
        return settings

    def stored_frames(self, frame_bytes: int) -> int:
        """How many frames of this size one set in the checkpoint may hold."""
        return max(4, min(_STORED_BYTES // frame_bytes, 5000))


def _suits_dense(given: dict[str, Any]) -> bool:
    """The papers' objectives keep their networks, and dense ones grow with the image's area."""
    return given.get("objective") not in ("aae", "cvae-mmi") and given.get("size") not in (128, 256)


def _read(file: Path | None) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except ValueError as error:
        raise TrainingError(f"{file} is not TOML in UTF-8: {error}") from None


_DEFAULTS: dict[str, dict[str, Any]] = {
    "patch": {
        "size": 320,
        "shift": 0.04,
        "rotation": 2,
        "streamline": True,
        "pruning": 0.35,
        "screen": 0.1,
        "position": 0.5,
        "relative": 0.3,
        "layout": 30,
        "worst": 4,
        "objective": "p-aae",
        "width": 256,
        "latent_size": 24,
        "noise": 0.4,
        "reconstruction_weight": 1000,
        "steps": 2000,
        "batch": 256,
        "learning_rate": 0.003,
        "focus": 3,
        "weights": {"latent": 0.1},
    },
    "image": {
        "dense": True,
        "blur": 1,
        "contrast": 0.6,
        "objective": "p-aae",
        "width": 256,
        "latent_size": 8,
        "noise": 0.3,
        "reconstruction_weight": 600,
        "steps": 1200,
        "batch": 64,
        "learning_rate": 0.003,
        "project": False,
        "weights": {"latent": 20},
    },
    "vector": {
        "objective": "p-aae",
        "width": 64,
        "latent_size": 10,
        "noise": 0.35,
        "reconstruction_weight": 20,
        "steps": 600,
        "batch": 128,
        "learning_rate": 0.003,
        "project": False,
        "weights": {"volume": 0.25},
    },
}
_ACCURATE: dict[str, dict[str, Any]] = {
    "patch": {
        "second_backbone": "tf_efficientnet_b3.ns_jft_in1k",
        "size": 384,
        "views": 300,
        "position": 0.35,
        "worst": 16,
        "width": 384,
        "latent_size": 48,
        "steps": 1500,
    },
    "image": {"steps": 4000},
}
# Their loss is a cross-entropy, and their width counts channels.
_CONVOLUTIONAL = {"dense": False, "width": 32, "batch": 32, "reconstruction_weight": 200}
