"""One training run, from the data to the checkpoint."""

import logging
import math
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from runtime.scoring.engine import Device

from .assembly import networks_for
from .checkpoint import Checkpoint, Stored
from .data.dataset import Dataset
from .data.motion import SLIGHT, Motion, report
from .device import choose_device, run_on
from .errors import TrainingError
from .kinds import KINDS
from .kinds.base import Good
from .networks.loop import Trainer
from .settings import Settings
from .spinning import giving_way
from .to_teach import Photos, read_to_teach

log = logging.getLogger("gpnd")


@giving_way()
def train(
    good: Good,
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    known_good: Good = (),
    teach_defective: Photos | None = None,
    teach_good: Photos | None = None,
    device: Device = "auto",
    force: bool = False,
    save_every_s: float = 20,
) -> Checkpoint:
    """Learn from folders, tables, a list of images or an array of rows, and write `out`.

    No `known_good` photo is left out as unusual, or held out. The photos to teach are not
    trained on: export makes lessons of them, as `calibrate` does.

    Progress goes to `out` + ".partial", and the same call resumes from there. `force` allows
    replacing a finished checkpoint, or the progress of a different run.
    """
    out, settings, where = Path(out), settings or Settings.resolve(), choose_device(device)
    if out.is_dir() or (out.exists() and not force):
        raise TrainingError(f"{out} exists: choose another --out, or replace it with --force")
    teaches = teach_defective is not None or teach_good is not None
    if teaches and settings.kind != "patch":
        raise TrainingError(f"only the patch kind can be taught, and not the {settings.kind} kind")
    out.parent.mkdir(parents=True, exist_ok=True)
    unfinished = out.with_name(f"{out.name}.partial")
    torch.manual_seed(settings.seed)
    dataset = KINDS[settings.kind].survey(good, known_good, settings)
    to_teach = read_to_teach(dataset, teach_good, teach_defective) if teaches else {}
    fit = partial(_fit, dataset, settings, unfinished, force, save_every_s)
    checkpoint = replace(run_on(where, device, fit), to_teach=to_teach)
    checkpoint.save(out)
    unfinished.unlink(missing_ok=True)
    return checkpoint


def _fit(
    dataset: Dataset,
    settings: Settings,
    unfinished: Path,
    force: bool,
    save_every_s: float,
    device: torch.device,
) -> Checkpoint:
    checkpoint, pool = _start(dataset, settings, device, unfinished, force)
    trainer = Trainer(networks_for(checkpoint.settings, pool.shape[1]), pool)
    if checkpoint.progress:
        trainer.restore(checkpoint.progress)
        log.info("resuming from step %d of %s", trainer.step, unfinished)
    saved = time.monotonic()
    for steps_left in trainer.rounds("training"):
        if steps_left and time.monotonic() - saved >= save_every_s:
            replace(checkpoint, progress=trainer.state()).save(unfinished)
            saved = time.monotonic()
    return replace(checkpoint, progress=trainer.state())


def _start(
    dataset: Dataset, settings: Settings, device: torch.device, unfinished: Path, force: bool
) -> tuple[Checkpoint, Tensor]:
    """The checkpoint to go on from (with no progress, if the run is new), and the sample pool."""
    kind, split, digests = KINDS[settings.kind], dataset.split, "\n".join(dataset.digests)
    settings = _with_motion(settings, dataset.motion)
    earlier = _same_run(unfinished, settings, digests, force)
    material = kind.material(dataset, settings, device, earlier)
    if earlier:
        return earlier, material.pool
    log.info("%d frames are held out for gamma", len(split.held_out))
    settings = _completed(settings, *material.pool.shape)
    held_out = _stored(dataset, split.held_out)
    most = settings.stored_frames(held_out.values[0].nbytes)
    checkpoint = Checkpoint(
        settings=settings,
        design=kind.design(dataset, settings),
        digests=digests,
        descriptors=material.descriptors,
        progress={},
        fit=_stored(dataset, material.fit[:most]),
        held_out=held_out,
        independent=split.independent,
        variants=material.variants,
        reserved=[_stored(dataset, frames) for frames in material.reserved],
        gaussians=material.gaussians,
    )
    return checkpoint, material.pool


def _with_motion(settings: Settings, found: Motion) -> Settings:
    """Where the user gave none."""
    shift, rotation = settings.data.shift, settings.data.rotation
    if shift is None and rotation is None:
        report(found)
    return settings.changed(
        shift=max(found.shift, SLIGHT.shift) if shift is None else shift,
        rotation=max(found.rotation, SLIGHT.rotation) if rotation is None else rotation,
    )


def _completed(settings: Settings, samples: int, sample_size: int) -> Settings:
    """With what only the data can tell: steps from epochs, and a latent size that leaves k ≥ 1."""
    schedule = settings.schedule
    steps = schedule.epochs and schedule.epochs * math.ceil(samples / schedule.batch)
    latent_size = min(settings.networks.latent_size, 7 * sample_size // 10)
    return settings.changed(steps=steps or schedule.steps, latent_size=latent_size)


def _same_run(unfinished: Path, settings: Settings, digests: str, force: bool) -> Checkpoint | None:
    """The saved progress of this very run, if there is any."""
    if not unfinished.exists():
        return None
    earlier = Checkpoint.load(unfinished)
    schedule = earlier.settings.schedule
    samples = schedule.steps // (schedule.epochs or 1) * schedule.batch  # that give its steps
    settings = _completed(settings, samples, earlier.sample_size)
    if (earlier.settings, earlier.digests) == (settings, digests):
        return earlier
    if not force:
        raise TrainingError(
            f"{unfinished} is from a run with other data or settings: repeat that command to "
            "resume it, or start over with --force"
        )
    return None


def _stored(dataset: Dataset, indices: Sequence[int]) -> Stored:
    return Stored.of(list(dataset.load(indices)))
