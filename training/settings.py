"""Every choice in training, grouped by what it governs. Users give the keys with no group."""

import logging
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

from runtime.model.migrations import upgraded_settings
from runtime.schema import Record, validating
from runtime.scoring.design import Kind
from runtime.scoring.geometry import Weights

from .defaults import defaults_for, misplaced
from .errors import TrainingError

Preset = Literal["fast", "accurate"]
Objective = Literal["aae", "p-aae", "p-vae", "ae", "cvae-mmi"]

_STORED_BYTES = 128 * 2**20  # for each set of frames in a checkpoint
PATH_KEYS = {"ignore_mask", "backbone_file", "second_backbone_file"}

log = logging.getLogger("gpnd")


class FrameSettings(Record):
    """What is taken from a photo."""

    size: int = Field(ge=16, le=8192)
    roi: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None
    ignore_mask: Path | None
    white_level: int | None = Field(ge=1, le=65535)


class TableSettings(Record):
    ignore_columns: tuple[str, ...]
    header: bool


class DataSettings(Record):
    """Which frames are learnt, and in which views."""

    held_out: float = Field(gt=0, le=0.5)
    screen: float = Field(ge=0, le=0.15)  # more would no longer stand out
    views: PositiveInt
    shift: float | None = Field(ge=0, le=0.5)  # None: as the photos show
    rotation: float | None = Field(ge=0, le=180)
    light: float = Field(ge=0, le=0.5)  # frames may be brighter or darker by this share

    @property
    def moves(self) -> bool:
        return bool(self.shift or self.rotation or self.light)


class BackboneSettings(Record):
    backbone: str
    backbone_file: Path | None
    pretrained: StrictBool = False  # the image kind takes the backbone's descriptor for its sample
    streamline: bool
    pruning: float = Field(ge=0, le=0.75)
    second_backbone: str
    second_backbone_file: Path | None
    lengths: float = Field(ge=0, le=1)  # descriptors keep this power of their lengths
    whitening: float = Field(ge=0, le=0.5)

    @model_validator(mode="after")
    def _file_has_a_backbone(self) -> Self:
        if self.second_backbone_file and not self.second_backbone:
            raise ValueError("second_backbone_file needs the preset accurate, or second_backbone")
        return self


class Information(Record):
    """Weights of the three mutual-information terms of `cvae-mmi`. Zero switches one off."""

    latent: NonNegativeFloat = 0.01
    output: NonNegativeFloat = 0.01
    hidden: NonNegativeFloat = 0.01


class NetworkSettings(Record):
    """The autoencoder, and what it minimises."""

    objective: Objective
    dense: StrictBool
    width: int = Field(ge=4)
    latent_size: PositiveInt
    noise: NonNegativeFloat
    reconstruction_weight: float = Field(gt=0)
    information: Information


class Schedule(Record):
    steps: PositiveInt
    epochs: PositiveInt | None  # takes the place of `steps`
    batch: int = Field(ge=2)
    learning_rate: float = Field(gt=0)
    anneal: bool
    focus: NonNegativeFloat  # samples are drawn in proportion to this power of their error


class PartWeights(Record):
    """Of the parts beside the cells, in spreads of the cells' score. Zero switches one off."""

    places: NonNegativeFloat = 0
    frame: NonNegativeFloat = 0
    variety: NonNegativeFloat = 0  # in nats


class ScoreSettings(Record):
    parts: PartWeights
    weights: Weights
    project: bool  # False takes the whole residual's norm for ρ
    worst: PositiveInt
    look: float = Field(default=0, ge=0, le=1)
    neighbours: float = Field(default=0, ge=0, le=1)
    position: float = Field(ge=0, le=1)
    relative: float = Field(ge=0, le=0.5)
    blur: float = Field(ge=0, le=16)
    contrast: float = Field(ge=0, le=1)
    clusters: NonNegativeFloat = 0


_GROUPS: dict[str, type[Record]] = {
    "frame": FrameSettings,
    "table": TableSettings,
    "data": DataSettings,
    "features": BackboneSettings,
    "networks": NetworkSettings,
    "schedule": Schedule,
    "score": ScoreSettings,
}


class Settings(Record):
    """Make one with `resolve`. defaults.py has the defaults, and docs/settings.md the meanings."""

    kind: Kind
    preset: Preset
    seed: int = Field(ge=0, lt=2**32)
    frame: FrameSettings
    table: TableSettings
    data: DataSettings
    features: BackboneSettings
    networks: NetworkSettings
    schedule: Schedule
    score: ScoreSettings

    @model_validator(mode="after")
    def _square_side(self) -> Self:
        size = self.frame.size
        if self.features.pretrained:
            if not 64 <= size <= 1024:
                raise ValueError(
                    f"with a backbone, the image kind takes size 64 to 1024, got {size}"
                )
        elif self.kind == "image" and size not in (16, 32, 64, 128, 256):
            raise ValueError(f"the image kind takes size 16, 32, 64, 128 or 256, got {size}")
        return self

    @classmethod
    def resolve(cls, file: Path | None = None, **choices: Any) -> Self:
        """`choices` that are not None, over a TOML file, over the kind's and preset's defaults."""
        given = _read(file) if file else {}
        given |= {key: value for key, value in choices.items() if value is not None}
        if choices.get("steps") and not choices.get("epochs"):
            given.pop("epochs", None)
        defaults = defaults_for(given := upgraded_settings(given))
        for table in ("weights", "parts"):
            if isinstance(given.get(table), dict):
                given[table] = defaults[table] | given[table]
        with validating(file or "settings", TrainingError):
            settings = cls.from_keys(defaults | given)
        if fault := misplaced(settings.kind, settings.features.pretrained, given):
            raise TrainingError(fault)
        return settings

    @classmethod
    def from_keys(cls, keys: dict[str, Any]) -> Self:
        """From every key, as `as_keys` gives them."""
        rest = dict(keys)
        groups = {
            name: group.model_validate({k: rest.pop(k) for k in group.model_fields if k in rest})
            for name, group in _GROUPS.items()
        }
        return cls.model_validate(groups | rest)

    def as_keys(self) -> dict[str, Any]:
        """As users write them, and as they are stored, so that regrouping breaks no file."""
        keys = self.model_dump(mode="json")
        for name in _GROUPS:
            keys |= keys.pop(name)
        return keys

    def changed(self, **keys: Any) -> Self:
        return self.from_keys(self.as_keys() | keys)

    def stored_frames(self, frame_bytes: int) -> int:
        """How many frames of this size one set in the checkpoint may hold."""
        return max(4, min(_STORED_BYTES // frame_bytes, 5000))


def _read(file: Path) -> dict[str, Any]:
    try:
        keys = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise TrainingError(f"{file} is not TOML in UTF-8: {error}") from None
    paths = (key for key in PATH_KEYS if isinstance(keys.get(key), str))
    return keys | {key: _located(Path(keys[key]), file.parent) for key in paths}


def _located(path: Path, folder: Path) -> Path:
    """In the settings file's `folder`, unless the working directory has it."""
    beside = folder / path
    if not path.is_file():
        return beside
    if beside.is_file() and not beside.samefile(path):
        log.warning("using %s from the working directory, and not %s", path, beside)
    return path
