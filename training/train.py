"""One training run, from the data to the checkpoint."""

import logging
import math
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from runtime.arrays import Array
from runtime.errors import DeviceError
from runtime.frames import Frame
from runtime.inputs.decoding import find_images
from runtime.inputs.tables.reading import array_rows, read_rows
from runtime.scoring.engine import Device

from .assembly import completed, design_for, networks_for
from .backbone.descriptors import CELL_PX, Descriptors
from .checkpoint import Checkpoint, Stored
from .data.dataset import Dataset
from .data.image_survey import survey_images
from .data.samples import sample_pool, some_tiles
from .data.table_survey import survey_table
from .errors import TrainingError
from .networks.loop import Trainer
from .screening import screen
from .settings import Settings

Good = str | os.PathLike[str] | Sequence[Frame] | Array

_FIT_FRAMES = 40  # of the patch kind, whose frames each give hundreds of samples
_WHITENING_SAMPLES = 50_000

log = logging.getLogger("gpnd")


def train(
    good: Good,
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    device: Device = "auto",
    force: bool = False,
    save_every_s: float = 20,
) -> Checkpoint:
    """Learn from a folder, a table, a list of images or an array of rows, and write `out`.

    Progress goes to `out` + ".partial", and the same call resumes from there. `force` allows
    replacing a finished checkpoint, or the progress of a different run.
    """
    out, settings, where = Path(out), settings or Settings.resolve(), _torch_device(device)
    if out.is_dir() or (out.exists() and not force):
        raise TrainingError(f"{out} exists: choose another --out, or replace it with --force")
    out.parent.mkdir(parents=True, exist_ok=True)
    unfinished = out.with_name(f"{out.name}.partial")
    torch.manual_seed(settings.seed)
    checkpoint, pool = _start(_survey(good, settings), settings, where, unfinished, force)
    trainer = Trainer(networks_for(checkpoint.settings, pool.shape[1]), pool)
    if checkpoint.progress:
        trainer.restore(checkpoint.progress)
        log.info("resuming from step %d of %s", trainer.step, unfinished)
    saved = time.monotonic()
    for steps_left in trainer.rounds("training"):
        if steps_left and time.monotonic() - saved >= save_every_s:
            replace(checkpoint, progress=trainer.state()).save(unfinished)
            saved = time.monotonic()
    checkpoint = replace(checkpoint, progress=trainer.state())
    checkpoint.save(out)
    unfinished.unlink(missing_ok=True)
    return checkpoint


def _torch_device(device: Device) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise DeviceError("PyTorch finds no CUDA device")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def _survey(good: Good, settings: Settings) -> Dataset:
    if isinstance(good, str | os.PathLike):
        if not (path := Path(good)).exists():
            raise TrainingError(f"{path} does not exist")
        if settings.kind == "vector":
            return survey_table(partial(read_rows, path, header=settings.table.header), settings)
        if not path.is_dir():
            raise TrainingError(f"{path} is not a folder of images; a table needs --kind vector")
        good = find_images(path)
    if settings.kind == "vector":
        return survey_table(partial(array_rows, np.asarray(good), "<memory>"), settings)
    return survey_images(list(good), settings, CELL_PX if settings.kind == "patch" else None)


def _start(
    dataset: Dataset, settings: Settings, device: torch.device, unfinished: Path, force: bool
) -> tuple[Checkpoint, Tensor]:
    """The checkpoint to go on from (with no progress, if the run is new), and the sample pool."""
    split, design = dataset.split, design_for(dataset, settings)
    log.info("training on %d, with %d held out for gamma", len(split.train), len(split.held_out))
    descriptors = None
    if design.tiling:
        tiles = some_tiles(dataset, design.tiling, settings.seed).to(device)
        descriptors = Descriptors.pretrained(settings, tiles)
    views = sample_pool(dataset, design, settings, descriptors).to(device)
    pool = views.flatten(0, 1)
    settings = completed(settings, pool.shape[1], len(pool))
    design, digests = design_for(dataset, settings), "\n".join(dataset.digests)
    earlier = Checkpoint.load(unfinished) if unfinished.exists() else None
    if earlier and (earlier.settings, earlier.digests) != (settings, digests):
        if not force:
            raise TrainingError(
                f"{unfinished} is from a run with other data or settings: repeat that command to "
                "resume it, or start over with --force"
            )
        earlier = None
    if descriptors:
        descriptors.whiten(
            pool[:: math.ceil(len(pool) / _WHITENING_SAMPLES)], settings.features.whitening
        )
        if earlier:
            descriptors.load_state_dict(earlier.descriptors)
        for part in torch.split(pool, 4096):
            part.copy_(descriptors.project(part))
    if settings.data.screen:
        screen(views, dataset, settings)
    if earlier:
        return earlier, pool
    held_out = _stored(dataset, split.held_out)
    most = settings.stored_frames(held_out.values[0].nbytes)
    fit = _stored(dataset, split.train[: min(most, _FIT_FRAMES) if descriptors else most])
    front = dict(descriptors.state_dict()) if descriptors else {}
    return Checkpoint(settings, design, digests, front, {}, fit, held_out, split.independent), pool


def _stored(dataset: Dataset, indices: Sequence[int]) -> Stored:
    frames = list(dataset.load(indices))
    values = torch.from_numpy(np.stack([frame.values for frame in frames]))
    return Stored(values, [frame.source for frame in frames])
