"""Accuracy on MVTec-style sets, beside anomalib's PatchCore and PaDiM on the same files."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np

from calibration.evaluate import TestSet, find_masks, read_test_set
from calibration.methods import FalseReject
from calibration.statistics.localisation import PixelTally
from calibration.statistics.metrics import Measures, Sweep
from runtime import Result
from runtime.arrays import Floats
from runtime.inputs.decoding import find_images
from runtime.inputs.masks import read_mask, stretched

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
_ROWS = {
    "auroc": "image AUROC",
    "missed_at_5": "missed at 5% false rejects",
    "false_rejects": "false rejects at export's γ",
    "stated": "false rejects that export states",
    "misses": "missed at export's γ",
    "pixel_auroc": "pixel AUROC",
    "aupro": "AUPRO",
    "conformal": "false rejects at a promised 5%",
    "eq5": "image AUROC, terms at equal weights",
    "perpendicular": "image AUROC, p⊥ alone",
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
) -> dict[str, float]:
    test, random = read_test_set(folder), np.random.default_rng(seed)
    good = find_images(folder / "train/good")
    good = [good[i] for i in sorted(random.permutation(len(good))[:images])]
    # Defective images that are mixed into training leave the test.
    for _ in range(round(mixed * len(good) / (1 - mixed))):
        stray = test.defective.pop(random.integers(len(test.defective)))
        good.insert(random.integers(len(good) + 1), stray)
    with trained(good, seed=seed, **choices) as scorer:
        outcomes = list(scorer.score_each(test.good + test.defective))
    results = [o if isinstance(o, Result) else None for o in outcomes]
    terms = np.array([r.terms if r else [-1e30] * 3 for r in results])
    maps = (r.grid.enlarged() if r and r.grid else np.ones((1, 1), np.float32) for r in results)
    weights = np.array([weight or 1 for _, weight in scorer.design.scoring.weights])
    scores, count = terms.sum(axis=1), len(test.good)
    variants = {"eq5": (terms / weights).sum(axis=1), "perpendicular": terms[:, 2]}
    return {
        **_figures(test, scores, maps),
        **_conformal(scores[:count]),
        **{name: Sweep.of(each[:count], each[count:]).auroc for name, each in variants.items()},
        "false_rejects": float(np.mean(scores[:count] < scorer.gamma)),
        "misses": float(np.mean(scores[count:] >= scorer.gamma)),
        "stated": scorer.threshold.false_reject or 0.0,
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
    for model in ("patchcore", "padim") if peers else ():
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
