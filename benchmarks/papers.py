"""The GPND paper's protocols, through train, export and Scorer.

DATA is an .npz with `images` (uint8, grey or RGB) and `labels`, or a folder with the four IDX files
of MNIST or Fashion-MNIST, or a folder with one folder of images for each class.
"""

import gzip
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np

from calibration.methods import BestF1
from calibration.statistics.metrics import Measures, Sweep
from runtime.arrays import Array, Floats
from runtime.inputs.decoding import find_images, read_image

from .harness import FOLDER, cached, label, print_table, runs_option, set_option, terms_of, trained

_SHARES = (10, 20, 30, 40, 50)
_ABLATIONS = {"parallel only": (1, 1, 0), "perpendicular only": (0, 0, 1), "p(z) only": (1, 0, 0)}
_COIL = {1: 50, 4: 25, 7: 15}  # inlier objects, and the share of outliers
_JPEG_QUALITY = 75  # of the copies of CIFAR-10

Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Limits:
    """For models that are slow on a CPU."""

    train: int | None = None  # images
    test: int | None = None  # inliers, and as many outliers

    def __str__(self) -> str:
        return "".join(f"-{name}={most}" for name, most in vars(self).items() if most)


def _name(data: Path) -> str:
    """Folders called train or test are common, so the one above counts too."""
    return data.stem if data.is_file() else "-".join(data.resolve().parts[-2:])


def _as_jpeg(image: Array) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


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


def _one_class(
    images: Array, inlier: Array, fold: int, choices: dict[str, Any], most: Limits
) -> Figures:
    """60% of the class trains, 20% sets γ and 20% tests. A limited test gives AUROC alone."""
    fifths = np.array_split(np.random.default_rng(0).permutation(len(images)), 5)
    test, validation, *train = fifths[fold:] + fifths[:fold]
    train = np.concatenate(train)
    good = images[train[inlier[train]][: most.train]]
    with trained(good, kind="image", seed=fold, **choices) as scorer:
        pairs = [
            [terms_of(scorer, images[rows]) for rows in (own, part[~inlier[part]][: len(own)])]
            for part in ((test,) if most.test else (validation, test))
            for own in [part[inlier[part]][: most.test]]
        ]
    if most.test:
        return {"50%": {"auroc": Sweep.of(*(terms.sum(axis=1) for terms in pairs[0])).auroc}}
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
    images: Array, others: tuple[Path, ...], choices: dict[str, Any], most: Limits
) -> Figures:
    random = np.random.default_rng(0)
    test, train = np.split(random.permutation(images), [min(most.test or 2000, len(images) // 5)])
    outliers: dict[str, Any] = {}
    for path in others:  # or the traces of JPEG could tell them from inliers that have those
        outliers[_name(path)] = drawn = random.permutation(load(path)[0])[: len(test)]
        outliers[f"{_name(path)} as JPEG"] = list(map(_as_jpeg, drawn))
    outliers["uniform"] = random.uniform(0, 1, test.shape)
    outliers["gaussian"] = random.normal(0.5, 1, test.shape).clip(0, 1)
    with trained(train[: most.train], kind="image", **choices) as scorer:
        good = terms_of(scorer, test).sum(axis=1)
        scores = {name: terms_of(scorer, frames).sum(axis=1) for name, frames in outliers.items()}
    return {name: vars(Measures.of(good, bad, scorer.gamma)) for name, bad in scores.items()}


@click.command(help=__doc__)
@click.argument("protocol", type=click.Choice(["one-class", "coil", "ood"]))
@click.argument("data", type=FOLDER)
@click.option("--folds", type=click.IntRange(1, 5), default=5)
@click.option("--class", "classes", multiple=True, help="Default: all.")
@click.option("--outliers", multiple=True, type=FOLDER, help="For ood, beside the two noises.")
@click.option("--train", type=click.IntRange(5), help="At most so many training images.")
@click.option("--test", type=click.IntRange(1), help="At most so many test inliers, and outliers.")
@set_option
@runs_option
def main(
    protocol: str,
    data: Path,
    folds: int,
    classes: tuple[str, ...],
    outliers: tuple[Path, ...],
    train: int | None,
    test: int | None,
    choices: dict[str, Any],
    runs: Path,
) -> None:
    if protocol == "coil" and (train or test):
        raise click.UsageError("--train and --test apply to one-class and ood")
    (images, labels), most = load(data), Limits(train, test)
    if protocol == "one-class":
        jobs = {
            f"{name}-{fold}": partial(
                _one_class, images, labels.astype(str) == name, fold, choices, most
            )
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
        name = "-".join(map(_name, outliers)) or "noise"
        jobs = {name: partial(_out_of_distribution, images, outliers, choices, most)}
    folder = runs / "papers" / f"{protocol}-{_name(data)}-{label(choices)}{most}"
    done = [cached(folder / f"{name}.json", job) for name, job in jobs.items()]
    columns = list(dict.fromkeys(column for figures in done for column in figures))
    rows = (
        [measure, *(float(np.mean([f[c][measure] for f in done if c in f])) for c in columns)]
        for measure in done[0][columns[0]]
    )
    print_table([f"{_name(data)}, {label(choices)}{most}", *columns], rows)


if __name__ == "__main__":
    main()
