"""One export, from the checkpoint to a model folder that has been loaded and checked."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from runtime import ModelError, Scorer
from runtime.arrays import Floats
from runtime.model.atomic import write_atomic
from runtime.model.calibration import Calibration, Threshold
from runtime.model.manifest import MANIFEST, SEEN, Manifest
from runtime.scoring.design import FEATURES, Features
from runtime.scoring.engine import CPU
from runtime.scoring.kinds import Patches
from runtime.scoring.manifold import Manifold
from runtime.scoring.outliers import spread
from training.checkpoint import Checkpoint
from training.settings import PATH_KEYS
from training.spinning import giving_way

from .errors import ExportError
from .first_gamma import most_suspicious, provisional_threshold, with_quality
from .fitting import fit
from .folder import check_destination, staged
from .graphs import autoencoder_graphs, check_autoencoder, check_close
from .lessons import teach


@dataclass(frozen=True)
class Exported:
    folder: Path
    model_id: str
    threshold: Threshold
    suspicious: list[tuple[str, float]]  # see `most_suspicious`


@giving_way()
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
    graphs, manifold = _checked_graphs(run)
    fitted = fit(run, manifold)
    held_out, own_part = fitted.scores(run.held_out.values.numpy())
    own_parts = np.concatenate([fitted.fit_scores, own_part])
    teaching = None
    if any(run.to_teach.values()):
        teaching, held_out = teach(run, fitted.score)
    threshold = provisional_threshold(held_out, fitted.fit_scores, run.independent)
    threshold = with_quality(threshold, run)
    seen = [run.digests, *(photo.digest for photo in (teaching.photos if teaching else ()))]
    files = graphs | fitted.files | {SEEN: "\n".join(seen).encode()}
    manifest = Manifest.sealed(
        files,
        design=fitted.design,
        density=fitted.density,
        parts=fitted.parts,
        heat_scale=_heat_scale(own_parts),
        known_answer=fitted.score(run.design.known_sample()).frames[0].terms,
        training={k: v for k, v in run.settings.as_keys().items() if k not in PATH_KEYS},
    )
    first = Calibration(model_id=manifest.id, current=threshold)
    calibration = _write(out, files, manifest, first.with_teaching(teaching) if teaching else first)
    sources = run.fit.sources + run.held_out.sources
    suspicious = most_suspicious(sources, own_parts)
    return Exported(out, manifest.id, calibration.current, suspicious)


def _checked_graphs(run: Checkpoint) -> tuple[dict[str, bytes], Manifold]:
    """The graphs, after each has been compared with torch on real samples."""
    design, networks, frames = run.design, run.networks(), run.fit.values[:64].numpy()
    files, features = dict[str, bytes](), None
    if design.has_backbone:
        frames, (files[FEATURES], features) = frames[:2], _front_end(run)
    samples = design.samples(frames, features)
    x = torch.from_numpy(samples).flatten(0, 1)[:1000]
    files |= autoencoder_graphs(networks.encoder, networks.decoder, x)
    manifold = Manifold.open(design, files, CPU, torch.get_num_threads())
    if features:
        check_close(FEATURES, design.samples(frames, manifold.graphs[FEATURES]), samples)
    check_autoencoder(manifold.graphs, networks.encoder, networks.decoder, x)
    return files, manifold


def _front_end(run: Checkpoint) -> tuple[bytes, Features]:
    """The graph, and the same in torch."""
    from training.backbone.descriptors import Descriptors  # timm is slow to import
    from training.backbone.whole_frame import FrameDescriptor

    if isinstance(design := run.design, Patches):
        cells = Descriptors.restored(run.settings.features, run.descriptors)
        return cells.graph(design.tiling.input_shape), cells.on_array
    whole = FrameDescriptor.restored(run.settings, run.descriptors)
    return whole.graph(design.preprocessing.shape), whole.on_array


def _heat_scale(scores: Floats) -> float:
    """So that a typical good frame stays below the heat at which overlays begin to show."""
    return max(12 * spread(scores), 1.0)


def _write(
    out: Path, files: dict[str, bytes], manifest: Manifest, calibration: Calibration
) -> Calibration:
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
