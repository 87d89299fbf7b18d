"""Fitting the detector of taught defects: a matched filter for each photo's worst cells."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from runtime.arrays import Floats
from runtime.scoring.lessons import TAUGHT, Explained, Lessons
from runtime.scoring.lessons.defects import Detector, likeness, with_their_mean
from runtime.scoring.lessons.matrix import Matrix, unit
from runtime.scoring.lessons.signatures import WHOLE, WORST, WorstCells
from runtime.scoring.outliers import spread

from .example import Example

_MOST_FILTERS = 48  # beyond which alike photos share one, so that time and size stay bounded
_HARD, _ORDINARY = 16, 80  # cells of each good photo: its worst, and a spread of all
_LEAST_BAR = 2.0  # deviations of good cells
_QUIET_SHARE, _SLACK = 0.9, 1.0  # so many good photos exceed a bar by no more deviations than this
_LIKENESS_WEIGHT = 0.5  # spreads of the score for each spread of the likeness
_LEAST_LIKENESS_SPREAD = 0.03


def fit_detector(lessons: Lessons, site: Sequence[Example], k: int) -> Detector:
    """For all of the `lessons`' defects, against the site's good photos. `k` is that of Eq. 7."""
    explained = [each.explained(lessons) for each in site]
    worst = [each.worst for each in explained]
    cells = np.concatenate(list(map(_telling_cells, site, explained)))
    filters = Matrix.of(_filters(lessons.signatures[:, WORST], cells))
    wholes = with_their_mean(lessons.signatures[:, WHOLE])
    alike = np.array([likeness(each.signature, wholes) for each in worst])
    width = max(spread(-alike), _LEAST_LIKENESS_SPREAD)
    scores = np.array([sum(each.parts.values()) - each.parts.get(TAUGHT, 0) for each in site])
    return Detector(
        filters=filters,
        bars=_bars(filters.array(), cells, worst).round(3).tolist(),
        cell_weight=k,  # Eq. 7 falls by about k log ρ
        likeness_bar=np.median(alike) + width,
        likeness_weight=_LIKENESS_WEIGHT * spread(scores) / width,
    )


def _telling_cells(photo: Example, explained: Explained) -> Floats:
    """It is a good photo's worst cells that are taken for defects, so they count more."""
    order = np.argsort(-explained.norm)
    ordinary = np.linspace(0, len(order) - 1, _ORDINARY).astype(int)
    return explained.left_of(photo.residuals[0][np.concatenate([order[:_HARD], order[ordinary]])])


def _filters(defects: Floats, good: Floats) -> Floats:
    """(E, m) linear discriminants. A ridge of the mean variance steadies the covariance."""
    centre, covariance = good.mean(axis=0), np.cov(good, rowvar=False, dtype=np.float32)
    ridge = max(covariance.diagonal().mean(), 1e-6) * np.eye(len(centre), dtype=np.float32)
    looks = with_their_mean(_grouped(unit(defects - centre)))
    filters = np.linalg.solve(covariance + ridge, looks.T).T
    variances = np.vecdot(filters @ (covariance + 1e-2 * ridge), filters)
    return np.asarray(filters / np.sqrt(np.maximum(variances, 1e-12))[:, None])


def _grouped(looks: Floats) -> Floats:
    if len(looks) <= _MOST_FILTERS:
        return looks
    groups = fcluster(ward(looks), _MOST_FILTERS, "maxclust")
    return np.array([looks[groups == group].mean(axis=0) for group in np.unique(groups)])


def _bars(filters: Floats, cells: Floats, photos: Sequence[WorstCells]) -> Floats:
    """Where a photo's worst cells were no defect, good parts answer too, and the bar is high."""
    highest = [np.sort(each.residual @ filters.T, axis=0)[-2:].mean(axis=0) for each in photos]
    usual = filters @ cells.mean(axis=0)
    bars: Floats = np.maximum(
        np.quantile(highest, _QUIET_SHARE, axis=0) - _SLACK, usual + _LEAST_BAR
    )
    return bars.astype(np.float64)
