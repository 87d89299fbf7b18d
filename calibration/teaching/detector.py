"""Fitting the clues to taught defects. Each is a discriminant against the site's good photos."""

from collections.abc import Iterable, Sequence

import numpy as np

from runtime.arrays import Floats
from runtime.model.calibration import Teaching
from runtime.scoring.lessons import Explained, Lessons
from runtime.scoring.lessons.defects import DefectFinder, Detector, likeness, with_their_mean
from runtime.scoring.lessons.matrix import Matrix, unit
from runtime.scoring.lessons.signatures import WHOLE, WorstCells
from runtime.scoring.outliers import spread
from runtime.scoring.score import Score

from .example import Example
from .opinion import weighed

_SPAN = 12  # directions
_HARD, _ORDINARY = 16, 40  # cells of each good photo: its worst, and a spread of all
_LEAST_LIKENESS_SPREAD = 0.03


def fit_detector(taught: Teaching, site: Sequence[Example], score: Score) -> Detector:
    """For all defects that were `taught`, which has no detector yet, against good photos."""
    lessons = taught.open()
    explained = [each.explained(lessons) for each in site]
    worst = [each.worst for each in explained]
    good = np.concatenate(list(map(_telling_cells, explained)))
    centre, leaning, leans = _leaning(wholes := lessons.signatures[:, WHOLE], worst)
    alike = np.array([likeness(each.signature, with_their_mean(wholes)) for each in worst])
    width = max(spread(-alike), _LEAST_LIKENESS_SPREAD)
    detector = Detector(
        span=Matrix.of(_span(_defective_cells(taught, lessons), good)),
        leaning=Matrix.of(leaning),
        centres=Matrix.of(np.stack([centre, good.mean(axis=0)])),
        likeness_bar=np.median(alike) + width,
    )
    finder = DefectFinder(detector, lessons.signatures, lessons.kinds)
    detector = detector.model_copy(update={"allowances": _allowances(finder, lessons, worst)})
    finder = DefectFinder(detector, lessons.signatures, lessons.kinds)
    clues = [finder.clues(w)[0]._replace(lean=lean) for w, lean in zip(worst, leans, strict=True)]
    usual = [each.parts_under(score, lessons) for each in site]
    defective = [parts for lesson in taught.defective for parts in lesson.parts]
    return weighed(detector, clues, usual, defective, width)


def _allowances(
    finder: DefectFinder, lessons: Lessons, site: Sequence[WorstCells]
) -> dict[int, float]:
    """A defect that is taught on a variant has some of its look, and so have its good frames."""

    def typical(frames: Iterable[Floats]) -> float:
        return float(np.median([finder.strength(cells)[0] for cells in frames]))

    variants = (each.stored for each in lessons.variants)
    own = {each.number: each.level * each.cells.array() for each in variants if each.cells}
    return {
        number: max(typical(cells) - typical(each.residual[: cells.shape[1]] for each in site), 0)
        for number, cells in own.items()
    }


def _telling_cells(explained: Explained) -> Floats:
    """It is a good photo's worst cells that are taken for defects, so they count more."""
    order = np.argsort(-explained.rebuilt.residual_norm[0])
    ordinary = np.linspace(0, len(order) - 1, _ORDINARY).astype(int)
    chosen = np.concatenate([order[:_HARD], order[ordinary]])
    return explained.left_of(explained.rebuilt.residual[0, chosen])


def _defective_cells(taught: Teaching, lessons: Lessons) -> Floats:
    pairs = (zip(e.cells.array(), e.signatures.array(), strict=True) for e in taught.defective)
    return np.concatenate([lessons.left_of(*pair) for each in pairs for pair in each])


def _span(defective: Floats, good: Floats) -> Floats:
    """(S, m): the defective cells' main directions, where the good ones scatter alike in all.

    A ridge of the mean variance steadies their covariance.
    """
    covariance, identity = np.cov(good, rowvar=False, dtype=np.float32), np.eye(good.shape[1])
    root = np.linalg.cholesky(covariance + max(covariance.diagonal().mean(), 1e-6) * identity)
    whitener = np.linalg.inv(root)
    looks = unit((defective - good.mean(axis=0)) @ whitener.T)
    return np.asarray(np.linalg.svd(looks, full_matrices=False)[2][:_SPAN] @ whitener)


def _leaning(defects: Floats, site: Sequence[WorstCells]) -> tuple[Floats, Floats, list[float]]:
    """Whole frames' centre, a discriminant, and each site photo's answer had it been left out."""
    wholes = np.array([each.signature[WHOLE] for each in site], np.float64)
    plain = np.array([not each.variant for each in site])
    centre = wholes[plain].sum(axis=0) / max(plain.sum(), 1)
    good = wholes - plain[:, None] * centre
    towards = with_their_mean(defects - defects.any(axis=1, keepdims=True) * centre)[-1]
    gram = good @ good.T
    inverse = np.linalg.inv(gram + max(gram.diagonal().mean(), 1e-12) * np.eye(len(gram)))
    leaning = unit(towards - (good @ towards) @ inverse @ good)
    return centre, leaning, (good @ leaning / (1 - np.vecdot(gram, inverse))).tolist()
