"""The vector kind beside scikit-learn's IsolationForest and LOF, on the same splits and encoding.

Each TABLE is an .npz with X and y (1 is an outlier), or a CSV whose last column is the label; the
commonest label is taken as good but in KDD Cup 99, where it is "normal.".
"""

import csv
import gzip
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

from calibration.statistics.metrics import Sweep
from runtime import FrameError, Scorer
from runtime.arrays import Array, Floats

from .harness import FOLDER, cached, label, print_table, runs_option, set_option, terms_of, trained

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


def _peer_scores(model: Any, scorer: Scorer, rows: Array) -> Floats:
    """A row that cannot be encoded is an outlier for the peers too."""
    scores, encoded = np.full(len(rows), -1e30), {}
    for index, row in enumerate(rows):
        with suppress(FrameError):
            encoded[index] = scorer.prepare(row).values
    scores[list(encoded)] = model.score_samples(np.stack(list(encoded.values())))
    return scores


def _run(table: Path, seed: int, choices: dict[str, Any]) -> dict[str, float]:
    """Half of the good rows train; the other half and the outliers test."""
    (rows, outlier), random = load(table), np.random.default_rng(seed)
    train, good = (half[:_MOST] for half in np.array_split(random.permutation(rows[~outlier]), 2))
    test = good, random.permutation(rows[outlier])[:_MOST]
    with trained(train, kind="vector", seed=seed, **choices) as scorer:
        figures = {"gpnd": Sweep.of(*(terms_of(scorer, part).sum(axis=1) for part in test)).auroc}
    encoded = np.stack([scorer.prepare(row).values for row in train])
    for model in (IsolationForest(random_state=seed), LocalOutlierFactor(novelty=True)):
        scores = (_peer_scores(model.fit(encoded), scorer, part) for part in test)
        figures[type(model).__name__] = Sweep.of(*scores).auroc
    return figures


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
