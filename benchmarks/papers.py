"""The GPND paper's protocols, through train, export and Scorer.

DATA is an .npz with `images` (uint8, grey or RGB) and `labels`, or a folder with the four IDX files
of MNIST or Fashion-MNIST, or a folder with one folder of images for each class.
"""

import gzip
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from calibration.methods import BestF1
from calibration.statistics.metrics import Measures, Sweep
from runtime.arrays import Array, Floats
from runtime.inputs.decoding import find_images, read_image

from .harness import FOLDER, cached, label, print_table, runs_option, set_option, terms_of, trained

_SHARES = (10, 20, 30, 40, 50)
_ABLATIONS = {"parallel only": (1, 1, 0), "perpendicular only": (0, 0, 1), "p(z) only": (1, 0, 0)}
_COIL = {1: 50, 4: 25, 7: 15}  # inlier objects, and the share of outliers

Figures = dict[str, dict[str, float]]


def load(data: Path) -> tuple[Array, Array]:
    """Grey or BGR images, and their labels."""
    if data.is_file():
        saved = np.load(data)
        images = saved["images"]
        return (images[..., ::-1] if images.ndim == 4 else images), saved["labels"]
    if idx := sorted(data.glob("*-images-idx3-ubyte.gz")):
        images = [np.frombuffer(gzip.decompress(p.read_bytes()), np.uint8, offset=16) for p in idx]
        names = (p.with_name(p.name.replace("images-idx3", "labels-idx1")) for p in idx)
        labels = [np.frombuffer(gzip.decompress(p.read_bytes()), np.uint8, offset=8) for p in names]
        return np.concatenate(images).reshape(-1, 28, 28), np.concatenate(labels)
    files = find_images(data)
    return np.stack([read_image(p) for p in files]), np.array([p.parent.name for p in files])


def _outliers(inliers: int, share: int) -> int:
    return max(1, round(inliers * share / (100 - share)))


def _figures(validation: list[Floats], test: list[Floats], shares: tuple[int, ...]) -> Figures:
    """Each pair holds the terms of inliers and of outliers. γ is the validation's best F1."""
    figures = {}
    for share in shares:
        (good, bad), (test_good, test_bad) = (
            (inliers.sum(axis=1), outliers[: _outliers(len(inliers), share)].sum(axis=1))
            for inliers, outliers in (validation, test)
        )
        figures[f"{share}%"] = vars(
            Measures.of(test_good, test_bad, BestF1().choose(good, bad).gamma)
        )
        for name, weights in _ABLATIONS.items():
            good, bad = (terms @ weights for terms in test)
            ablated = Sweep.of(good, bad[: _outliers(len(good), share)])
            figures[f"{share}%"][f"auroc, {name}"] = ablated.auroc
    return figures


def _one_class(images: Array, inlier: Array, fold: int, choices: dict[str, Any]) -> Figures:
    """60% of the class trains, 20% sets γ and 20% tests."""
    fifths = np.array_split(np.random.default_rng(0).permutation(len(images)), 5)
    test, validation, *train = fifths[fold:] + fifths[:fold]
    train = np.concatenate(train)
    with trained(images[train[inlier[train]]], kind="image", seed=fold, **choices) as scorer:
        pairs = [
            [terms_of(scorer, images[rows]) for rows in (own, part[~inlier[part]][: len(own)])]
            for part in (validation, test)
            for own in [part[inlier[part]]]
        ]
    return _figures(*pairs, _SHARES)


def _coil(
    images: Array, labels: Array, objects: int, repeat: int, choices: dict[str, Any]
) -> Figures:
    """80% trains and sets γ. With few objects, one may give more than one outlier."""
    random = np.random.default_rng([objects, repeat])
    inlier = np.isin(labels, random.choice(np.unique(labels), objects, replace=False))
    own, others = (random.permutation(np.flatnonzero(mask)) for mask in (inlier, ~inlier))
    test, train = np.split(own, [len(own) // 5])
    with trained(images[train], kind="image", seed=repeat, **choices) as scorer:
        sets = (train, others[: len(train)], test, others[-len(test) :])
        terms = [terms_of(scorer, images[rows]) for rows in sets]
    return {f"{objects} objects": _figures(terms[:2], terms[2:], (_COIL[objects],)).popitem()[1]}


def _out_of_distribution(
    images: Array, others: tuple[Path, ...], choices: dict[str, Any]
) -> Figures:
    random = np.random.default_rng(0)
    test, train = np.split(random.permutation(images), [min(2000, len(images) // 5)])
    outliers = {path.name: random.permutation(load(path)[0])[: len(test)] for path in others}
    outliers["uniform"] = random.uniform(0, 1, test.shape)
    outliers["gaussian"] = random.normal(0.5, 1, test.shape).clip(0, 1)
    with trained(train, kind="image", **choices) as scorer:
        good = terms_of(scorer, test).sum(axis=1)
        scores = {name: terms_of(scorer, frames).sum(axis=1) for name, frames in outliers.items()}
    return {name: vars(Measures.of(good, bad, scorer.gamma)) for name, bad in scores.items()}


@click.command(help=__doc__)
@click.argument("protocol", type=click.Choice(["one-class", "coil", "ood"]))
@click.argument("data", type=FOLDER)
@click.option("--folds", type=click.IntRange(1, 5), default=5)
@click.option("--class", "classes", multiple=True, help="Default: all.")
@click.option("--outliers", multiple=True, type=FOLDER, help="For ood, beside the two noises.")
@set_option
@runs_option
def main(
    protocol: str,
    data: Path,
    folds: int,
    classes: tuple[str, ...],
    outliers: tuple[Path, ...],
    choices: dict[str, Any],
    runs: Path,
) -> None:
    images, labels = load(data)
    if protocol == "one-class":
        jobs = {
            f"{name}-{fold}": partial(_one_class, images, labels.astype(str) == name, fold, choices)
            for name in classes or np.unique(labels).astype(str)
            for fold in range(folds)
        }
    elif protocol == "coil":
        jobs = {
            f"{objects}-{repeat}": partial(_coil, images, labels, objects, repeat, choices)
            for objects in _COIL
            for repeat in range(folds)
        }
    else:
        name = "-".join(path.stem for path in outliers)
        jobs = {name: partial(_out_of_distribution, images, outliers, choices)}
    folder = runs / "papers" / f"{protocol}-{data.stem}-{label(choices)}"
    done = [cached(folder / f"{name}.json", job) for name, job in jobs.items()]
    columns = list(dict.fromkeys(column for figures in done for column in figures))
    rows = (
        [measure, *(float(np.mean([f[c][measure] for f in done if c in f])) for c in columns)]
        for measure in done[0][columns[0]]
    )
    print_table([f"{data.stem}, {label(choices)}", *columns], rows)


if __name__ == "__main__":
    main()
