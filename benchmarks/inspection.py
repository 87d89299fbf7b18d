"""Accuracy on MVTec-style sets, beside anomalib's PatchCore and AnomalyDINO on the same files."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np

from calibration.evaluate import TestSet, find_masks, read_test_set
from calibration.methods import FalseReject
from calibration.statistics.localisation import PixelTally
from calibration.statistics.metrics import Measures, Sweep
from runtime import Result, Scorer
from runtime.arrays import Floats
from runtime.frames import Frame
from runtime.inputs.decoding import find_images, read_image
from runtime.inputs.masks import read_mask, stretched
from runtime.verdicts import passes

from .disturbances import DISTURBANCES
from .harness import (
    FOLDER,
    cached,
    label,
    peer,
    peers_option,
    print_table,
    runs_option,
    set_option,
    trained,
)

_SIDE = 256  # all maps and masks are compared at this size
_PEERS = ("patchcore", "anomalydino")
_PARTS = ("cells", "places", "frame")
# The parts add up, so leaving one out needs no other training.
_ABLATIONS: dict[str, Callable[[Result], float]] = {
    "cells alone": lambda r: r.parts["cells"],
    "no places": lambda r: r.log_density - r.parts.get("places", 0),
    "no frame": lambda r: r.log_density - r.parts.get("frame", 0),
    "no p(z) or volume": lambda r: r.log_density - r.parts["cells"] + r.terms.perpendicular,
}
_ROWS = {
    "auroc": "image AUROC",
    "missed_at_5": "missed at 5% false rejects",
    "false_rejects": "false rejects at export's γ",
    "stated": "false rejects that export states",
    "misses": "missed at export's γ",
    "pixel_auroc": "pixel AUROC",
    "aupro": "AUPRO",
    "conformal": "false rejects at a promised 5%",
    **{name: f"false rejects, {name}" for name in DISTURBANCES},
    **{name: f"image AUROC, {name}" for name in _ABLATIONS},
    **{name: f"rejected defects whose reason is {name}" for name in _PARTS},
}


def _figures(test: TestSet, scores: Floats, maps: Iterable[Floats]) -> dict[str, float]:
    """`scores` and `maps` are of the good images, and then of the defective ones."""
    good, bad = np.split(scores, [len(test.good)])
    measures = Measures.of(good, bad, 0)
    figures = {"auroc": measures.auroc, "missed_at_5": measures.fpr_at_95_tpr}
    if test.masks:
        heat = np.stack([cv2.resize(m, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for m in maps])
        tally = PixelTally(heat.min(), heat.max())
        masks = [None] * len(good) + find_masks(test.defective, test.masks)
        for each, mask in zip(heat, masks, strict=True):
            tally.add(each, stretched(read_mask(mask), (_SIDE, _SIDE)) if mask else None)
        figures |= asdict(tally.result())
    return figures


def _conformal(good: Floats) -> dict[str, float]:
    """The mean over 2,000 splits: 39 good test images set γ for 5%, and the rest meet it."""
    if len(good) < 60:
        return {}
    splits = np.random.default_rng(0).permuted(np.tile(good, (2000, 1)), axis=1)
    rates = [np.mean(s[39:] < FalseReject(rate=0.05).choose(s[:39], s[:0]).gamma) for s in splits]
    return {"conformal": float(np.mean(rates))}


def _ours(
    folder: Path, seed: int, images: int | None, mixed: float, choices: dict[str, Any]
) -> dict[str, Any]:
    """The figures, and under "parts" each image's, for a closer look."""
    test, random = read_test_set(folder), np.random.default_rng(seed)
    good = find_images(folder / "train/good")
    good = [good[i] for i in sorted(random.permutation(len(good))[:images])]
    # Defective images that are mixed into training leave the test.
    for _ in range(round(mixed * len(good) / (1 - mixed))):
        stray = test.defective.pop(random.integers(len(test.defective)))
        good.insert(random.integers(len(good) + 1), stray)
    with trained(good, seed=seed, **choices) as scorer:
        results = _results(scorer, test.good + test.defective)
        disturbed = {
            name: _results(scorer, map(disturb, map(read_image, test.good), count()))
            for name, disturb in DISTURBANCES.items()
        }
    maps = (r.grid.enlarged() if r and r.grid else np.ones((1, 1), np.float32) for r in results)
    good, bad = np.split(scores := _scores(results), [len(test.good)])
    gamma = np.quantile(good, 0.05)
    return {
        **_figures(test, scores, maps),
        **_conformal(good),
        **_by_part(results, len(good)),
        **{name: float(np.mean(~passes(_scores(each), gamma))) for name, each in disturbed.items()},
        "false_rejects": float(np.mean(~passes(good, scorer.gamma))),
        "misses": float(np.mean(passes(bad, scorer.gamma))),
        "stated": scorer.threshold.false_reject or 0.0,
        "parts": {
            name: [r and r.parts | r.terms._asdict() for r in each]
            for name, each in ({"test": results} | disturbed).items()
        },
        "weights": [part.weight for part in scorer.manifest.parts],
    }


def _results(scorer: Scorer, frames: Iterable[Frame]) -> list[Result | None]:
    return [o if isinstance(o, Result) else None for o in scorer.score_each(frames)]


def _scores(
    results: list[Result | None], of: Callable[[Result], float] = lambda r: r.log_density
) -> Floats:
    """A fault is never a pass, so it scores below everything."""
    return np.array([of(result) if result else -1e30 for result in results])


def _by_part(results: list[Result | None], good: int) -> dict[str, float]:
    reasons = Counter(result.reason for result in results[good:] if result and result.reason)
    return {name: reasons[name] / (reasons.total() or 1) for name in _PARTS} | {
        name: Sweep.of(*np.split(_scores(results, of), [good])).auroc
        for name, of in _ABLATIONS.items()
    }


def _theirs(python: str, name: str, folder: Path, out: Path) -> dict[str, float]:
    if not out.exists():
        peer(python, "accuracy", name, folder, out)
    test, saved = read_test_set(folder), np.load(out)
    files = saved["files"].tolist()
    order = [
        files.index(path.relative_to(folder).as_posix()) for path in test.good + test.defective
    ]
    return _figures(test, -saved["scores"][order], saved["maps"][order])


def _print(title: str, by_set: dict[str, list[dict[str, float]]]) -> None:
    rows = []
    for key, name in _ROWS.items():
        means = [
            float(np.mean([r[key] for r in runs])) if key in runs[0] else ""
            for runs in by_set.values()
        ]
        if known := [mean for mean in means if isinstance(mean, float)]:
            rows.append([name, *means, float(np.mean(known))])
    print_table([title, *by_set, "mean"], rows)


@click.command()
@click.argument("sets", nargs=-1, required=True, type=FOLDER)
@click.option("--seed", "seeds", multiple=True, type=int, default=[0, 1, 2])
@click.option("--images", type=int, help="Train on so many images only.")
@click.option("--mixed", default=0.0, help="The share of defective images in training.")
@set_option
@peers_option
@runs_option
def main(
    sets: tuple[Path, ...],
    seeds: tuple[int, ...],
    images: int | None,
    mixed: float,
    choices: dict[str, Any],
    peers: str | None,
    runs: Path,
) -> None:
    name = label(choices | {k: v for k, v in {"images": images, "mixed": mixed}.items() if v})
    ours = {
        folder.name: [
            cached(
                runs / "inspection" / f"{name}-{folder.name}-{seed}.json",
                partial(_ours, folder, seed, images, mixed, choices),
            )
            for seed in seeds
        ]
        for folder in sets
    }
    _print(name, ours)
    for model in _PEERS if peers else ():
        outs = {folder: runs / "peers" / f"{model}-{folder.name}.npz" for folder in sets}
        theirs = {
            folder.name: [
                cached(out.with_suffix(".json"), partial(_theirs, peers, model, folder, out))
            ]
            for folder, out in outs.items()
        }
        _print(model, theirs)


if __name__ == "__main__":
    main()
