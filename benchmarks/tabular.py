"""The vector kind beside nearest neighbours, IsolationForest and LOF, on the same splits.

The neighbours' score is the mean distance to the five nearest training rows, on standardised
columns. The other two take our encoding. Times are CPU µs a row, from encoded rows to scores.
The two ablations take the same model's score apart: GPND's terms alone, and the clusters alone.

Each TABLE is an .npz with X and y (1 is an outlier), or a CSV whose last column is the label; the
commonest label is taken as good but in KDD Cup 99, where it is "normal.".
"""

import csv
import gzip
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from calibration.statistics.metrics import Sweep
from runtime import FrameError, Scorer
from runtime.arrays import Array, Floats

from .harness import FOLDER, cached, label, print_table, runs_option, set_option, trained

_MOST = 10_000  # rows in each of training, good test and outlier test


def load(table: Path) -> tuple[Array, Array]:
    if table.suffix == ".npz":
        saved = np.load(table)
        return saved["X"], saved["y"] == 1
    with gzip.open(table, "rt") as file:
        rows = np.array(list(csv.reader(file)), dtype=object)
    if "kdd" in table.name:
        return rows[:, :-1], rows[:, -1] != "normal."
    return rows[1:, 1:-1], rows[1:, -1] != Counter(rows[:, -1]).most_common(1)[0][0]


def _encoded(scorer: Scorer, rows: Array) -> Floats:
    """NaN where a row cannot be encoded."""
    encoded = np.full((len(rows), *scorer.design.preprocessing.shape), np.nan, np.float32)
    for index, row in enumerate(rows):
        with suppress(FrameError):
            encoded[index] = scorer.prepare(row).values
    return encoded


def _standardised(train: Array, test: Array) -> tuple[Floats, Floats]:
    """By scikit-learn alone. Text is one-hot."""
    text = [i for i, cell in enumerate(train[0]) if isinstance(cell, str) and cell[0].isalpha()]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((one_hot, text), remainder="passthrough")
    scaling = make_pipeline(columns, StandardScaler()).fit(train)
    return scaling.transform(train), scaling.transform(test)


def _measured(score: Callable[[Floats], Floats], rows: Floats, good: int) -> tuple[float, float]:
    """AUROC and µs a row. A row that cannot be encoded is an outlier."""
    sound, scores = np.isfinite(rows).all(axis=1), np.full(len(rows), -1e30)
    start = time.process_time()
    scores[sound] = score(rows[sound])
    spent = time.process_time() - start
    return Sweep.of(scores[:good], scores[good:]).auroc, 1e6 * spent / len(rows)


def _ours(scorer: Scorer, rows: Floats, clusters: bool = True) -> Floats:
    formula, size = scorer.formula, scorer.design.batch_size
    manifold, blocks = formula.manifold, np.split(rows, range(size, len(rows), size))
    if clusters:
        terms = [formula.of_samples(block)[0] for block in blocks]
    else:
        terms = [manifold.scores(manifold.place(block), formula.density)[0] for block in blocks]
    return np.asarray(np.concatenate(terms).sum(axis=1))


def _run(table: Path, seed: int, choices: dict[str, Any]) -> dict[str, float]:
    """Half of the good rows train; the other half and the outliers test."""
    (rows, outlier), random = load(table), np.random.default_rng(seed)
    train, good = (half[:_MOST] for half in np.array_split(random.permutation(rows[~outlier]), 2))
    test = np.concatenate([good, random.permutation(rows[outlier])[:_MOST]])
    with trained(train, kind="vector", seed=seed, **choices) as scorer:
        known, new = _encoded(scorer, train), _encoded(scorer, test)
    plain_known, plain_new = _standardised(train, test)
    neighbours = NearestNeighbors(n_neighbors=5).fit(plain_known)
    gpnd, gpnd_us = _measured(ours := partial(_ours, scorer), new, len(good))
    near, near_us = _measured(lambda x: -neighbours.kneighbors(x)[0].mean(1), plain_new, len(good))
    others = {
        "IsolationForest": IsolationForest(random_state=seed).fit(known).score_samples,
        "LOF": LocalOutlierFactor(novelty=True).fit(known).score_samples,
        "terms alone": partial(ours, clusters=False),
        "clusters alone": lambda x: ours(x) - ours(x, clusters=False),
    }
    figures = {"gpnd": gpnd, "5 neighbours": near}
    figures |= {name: _measured(score, new, len(good))[0] for name, score in others.items()}
    return figures | {"training rows": len(train), "gpnd, µs": gpnd_us, "neighbours, µs": near_us}


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, required=True, type=FOLDER)
@click.option("--seed", "seeds", multiple=True, type=int, default=[0, 1, 2])
@set_option
@runs_option
def main(
    tables: tuple[Path, ...], seeds: tuple[int, ...], choices: dict[str, Any], runs: Path
) -> None:
    folder, rows = runs / "tabular" / label(choices), []
    for table in tables:
        done = [
            cached(folder / f"{table.name}-{seed}.json", partial(_run, table, seed, choices))
            for seed in seeds
        ]
        means = np.mean([list(figures.values()) for figures in done], axis=0).tolist()
        rows.append([table.name.split(".")[0], *means])
    means = np.mean([row[1:] for row in rows], axis=0).tolist()
    print_table(["AUROC", *done[0]], [*rows, ["mean", *means]])


if __name__ == "__main__":
    main()
