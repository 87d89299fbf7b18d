"""One export, from the checkpoint to a model folder that has been loaded and checked."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from runtime import ModelError, Scorer
from runtime.arrays import Array, Floats
from runtime.model.atomic import write_atomic
from runtime.model.calibration import Calibration, Threshold
from runtime.model.manifest import FEATURES, MANIFEST, SEEN, Manifest
from runtime.scoring.engine import CPU
from runtime.scoring.geometry import Coordinates, FittedDensity
from runtime.scoring.manifold import Manifold, Placement
from runtime.scoring.outliers import spread
from training.checkpoint import Checkpoint

from .errors import ExportError
from .first_gamma import most_suspicious, provisional_threshold, with_quality
from .fit import fit_density
from .folder import check_destination, staged
from .graphs import autoencoder_graphs, check_autoencoder, check_close
from .places import with_places

_FIT_SAMPLES = 5000
_LOCAL_PATHS = {"ignore_mask", "backbone_file", "second_backbone_file"}


@dataclass(frozen=True)
class Exported:
    folder: Path
    model_id: str
    threshold: Threshold
    suspicious: list[tuple[str, float]]  # see `most_suspicious`


def export(
    checkpoint: str | os.PathLike[str] | Checkpoint,
    out: str | os.PathLike[str] = "model",
    *,
    force: bool = False,
) -> Exported:
    """With `force`, a model at `out` is replaced, and kept beside it with its calibration."""
    check_destination(out := Path(out).resolve(), force)
    run = checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint.load(Path(checkpoint))
    if not run.finished:
        raise ExportError("training is not finished: repeat the gpnd-train command to resume it")
    files, manifold = _checked_graphs(run)
    manifold.design = with_places(manifold, run)
    density, fit_scores = _fit(manifold, run)
    held_out_scores = _scores(manifold, density, run.held_out.values.numpy())
    threshold = provisional_threshold(held_out_scores, fit_scores, run.independent)
    threshold = with_quality(threshold, run)
    files[SEEN] = run.digests.encode()
    known = manifold.place(run.design.known_sample()).exact
    manifest = Manifest.sealed(
        files,
        design=manifold.design,
        density=density,
        heat_scale=_heat_scale(held_out_scores, fit_scores),
        known_answer=manifold.frame_terms(known, density)[0].tolist(),
        training={k: v for k, v in run.settings.as_keys().items() if k not in _LOCAL_PATHS},
    )
    calibration = _write(out, files, manifest, threshold)
    sources = run.fit.sources + run.held_out.sources
    suspicious = most_suspicious(sources, np.concatenate([fit_scores, held_out_scores]))
    return Exported(out, manifest.id, calibration.current, suspicious)


def _checked_graphs(run: Checkpoint) -> tuple[dict[str, bytes], Manifold]:
    """The graphs, after each has been compared with torch on real samples."""
    design, networks, frames = run.design, run.networks(), run.fit.values[:64].numpy()
    files, features = {}, None
    if tiling := design.tiling:
        from training.backbone.descriptors import Descriptors  # timm is slow to import

        descriptors = Descriptors.restored(run.settings, run.descriptors)
        frames, features = frames[:2], descriptors.on_array
        files = {FEATURES: descriptors.graph(tiling)}
    samples = design.samples(frames, features)
    x = torch.from_numpy(samples).flatten(0, 1)[:1000]
    files |= autoencoder_graphs(networks.encoder, networks.decoder, x)
    manifold = Manifold(design, files, CPU, torch.get_num_threads())
    if features:
        check_close(FEATURES, design.samples(frames, manifold.graphs[FEATURES]), samples)
    check_autoencoder(manifold.graphs, networks.encoder, networks.decoder, x)
    return files, manifold


def _batches(manifold: Manifold, frames: Array) -> list[Array]:
    size = manifold.design.batch_size
    return [frames[start : start + size] for start in range(0, len(frames), size)]


def _fit(manifold: Manifold, run: Checkpoint) -> tuple[FittedDensity, Floats]:
    """The densities, and the scores of the frames that they were fitted to."""
    random, frames = np.random.default_rng(0), run.fit.values.numpy()
    each = max(1, _FIT_SAMPLES // len(frames))
    shortlists, drawn = [], []
    for batch in _batches(manifold, frames):
        placed = manifold.place(batch)
        shortlists.append(placed.exact)
        drawn.append(_drawn(manifold, placed, each, random))
    parts = ([getattr(at, name) for at in drawn] for name in ("z", "singular_values", "rho"))
    at = Coordinates(*(np.concatenate(part).reshape(-1, *part[0].shape[2:]) for part in parts))
    if not all(np.isfinite(values).all() for values in vars(at).values()):
        raise ExportError("the networks give values that are not finite: train again")
    density = fit_density(at, run.sample_size - run.design.latent_size)
    scores = [manifold.frame_terms(exact, density).sum(axis=1) for exact in shortlists]
    return density, np.concatenate(scores)


def _drawn(
    manifold: Manifold, placed: Placement, count: int, random: np.random.Generator
) -> Coordinates:
    """Ordinary samples of each frame, where the shortlist holds only its worst."""
    if placed.z.shape[1] == 1:
        return placed.exact
    chosen = random.permutation(placed.z.shape[1])[:count]
    return manifold.coordinates(placed.z[:, chosen], placed.residual[:, chosen])


def _scores(manifold: Manifold, density: FittedDensity, frames: Array) -> Floats:
    exact = (manifold.place(batch).exact for batch in _batches(manifold, frames))
    return np.concatenate([manifold.frame_terms(at, density).sum(axis=1) for at in exact])


def _heat_scale(held_out: Floats, fit: Floats) -> float:
    """So that a typical good frame stays below the heat at which overlays begin to show."""
    return max(12 * spread(np.concatenate([held_out, fit])), 1.0)


def _write(out: Path, files: dict[str, bytes], manifest: Manifest, gamma: Threshold) -> Calibration:
    calibration = Calibration(model_id=manifest.id, current=gamma)
    with suppress(ModelError):  # the very same model again: its site calibration still holds
        calibration = Calibration.read(out, manifest.id)
    with staged(out) as folder:
        for name, content in (
            files | {MANIFEST: manifest.model_dump_json(indent=1).encode()}
        ).items():
            write_atomic(folder / name, content)
        calibration.write(folder)
        Scorer(folder, "cpu")
    return calibration
