"""Fitting the mixtures of `Clusters`. k-means finds the clusters, and their rows shape them."""

import math

import numpy as np

from runtime.arrays import Array, Floats
from runtime.scoring.clusters import FREEDOM, Clusters

# One mixture takes the columns as they are. The other whitens by the scatter within all clusters,
# so it sees when a relation between columns breaks.
_WHITENING = (0, 0.5)
_MOST_ROWS, _MOST_CLUSTERS, _ROWS_EACH = 20_000, 128, 6
_FEWEST_ROWS = 3  # so that a stray among the good rows gets no cluster of its own
_ROUNDS = 5
_AXES = 4
_PRIOR_ROWS = 20  # a cluster's shape is mixed with so many rows of the shape that all share
_LEAST_VARIANCE = 1e-3  # of a column's
_RIDGE = 0.02  # of the mean variance within the clusters


def fit_clusters(rows: Floats, seed: int) -> Clusters:
    random = np.random.default_rng(seed)
    x = rows[random.permutation(len(rows))[:_MOST_ROWS]].astype(np.float64)
    groups = [_k_means(x, random) for _ in _WHITENING]
    most = max(map(len, groups))
    mixtures = [_mixture(own, power, most) for own, power in zip(groups, _WHITENING, strict=True)]
    return Clusters(*map(np.stack, zip(*mixtures, strict=True)))


def _k_means(x: Floats, random: np.random.Generator) -> list[Floats]:
    """The rows of each cluster."""
    centres = x[random.permutation(len(x))[: min(math.ceil(len(x) / _ROWS_EACH), _MOST_CLUSTERS)]]
    for _ in range(_ROUNDS):
        nearest = (np.vecdot(centres, centres) - 2 * x @ centres.T).argmin(axis=1)
        groups = [x[nearest == number] for number in np.unique(nearest)]
        groups = [rows for rows in groups if len(rows) >= _FEWEST_ROWS] or [x]
        centres = np.array([rows.mean(axis=0) for rows in groups])
    return groups


def _mixture(groups: list[Floats], whitening: float, count: int) -> tuple[Array, ...]:
    """The arrays of one mixture. Copies that share a cluster's weight fill it up to `count`."""
    metric, log_volume = _metric(groups, whitening)
    chosen = np.arange(count) % len(groups)
    shapes = [_cluster(rows @ metric) for rows in groups]
    centres, axes, variances, log_peaks = (np.array(a)[chosen] for a in zip(*shapes, strict=True))
    sizes = np.array([len(rows) for rows in groups])
    shares = (sizes / sizes.sum() / np.bincount(chosen))[chosen]
    return metric, centres, axes, variances, log_peaks + np.log(shares) + log_volume


def _metric(groups: list[Floats], whitening: float) -> tuple[Floats, float]:
    """It gives the rows a mean variance of 1 about their centres. Also its log determinant."""
    offsets = np.concatenate([rows - rows.mean(axis=0) for rows in groups])
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    variances += _LEAST_VARIANCE
    gains = (variances + _RIDGE * variances.mean()) ** -whitening
    gains /= np.sqrt(np.mean(variances * gains**2))
    return axes * gains, np.log(gains).sum()


def _cluster(rows: Floats) -> tuple[Floats, Floats, float, float]:
    """Probabilistic PCA: the centre, the axes, the variance across them, and the log peak."""
    m, centre, count = rows.shape[1], rows.mean(axis=0), len(rows) + _PRIOR_ROWS
    kept = min(_AXES, m)
    padded = np.vstack([rows - centre, np.zeros((kept, m))])  # so that there are enough axes
    _, lengths, axes = np.linalg.svd(padded, full_matrices=False)
    along, across = np.split(lengths**2 / count, [kept])
    variance = _PRIOR_ROWS / count + across.sum() / max(m - kept, 1)
    log_root = (m * math.log(math.pi * FREEDOM * variance) + np.log1p(along / variance).sum()) / 2
    log_peak = math.lgamma((m + FREEDOM) / 2) - math.lgamma(FREEDOM / 2) - log_root
    return centre, axes[:kept] * np.sqrt(along / (along + variance))[:, None], variance, log_peak
