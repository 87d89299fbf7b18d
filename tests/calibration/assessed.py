"""Assessments with scores that a test chooses, on the small stored models."""

import shutil
from dataclasses import replace
from functools import cache

from calibration.assessment import Assessment
from calibration.methods import error_rates
from calibration.sample.scored import score_photos, scores_of
from runtime import Scorer
from runtime.model.calibration import Threshold
from tests.support import ROOT, table_lines

STORED = ROOT / "tests/formats/2"
PHOTO = ROOT / "tests/formats/1/image/inputs/good.png"


@cache
def _one_frame(photo):
    return score_photos(Scorer(STORED / "image/model"), photo)[0][0]


def frames(folder, scores, gamma=0, photo=PHOTO):
    """One frame for each name and score. All show the same photo, of which no copy is made."""
    frame = _one_frame(photo)
    result = frame.result.at_gamma(gamma)
    if not isinstance(scores, dict):
        scores = {f"{number:04}.png": score for number, score in enumerate(scores)}
    return [
        replace(frame, result=replace(result, source=f"{folder}/{n}", log_density=s))
        for n, s in scores.items()
    ]


def assessed(good=(), defective=(), gamma=0, photo=PHOTO, **promised):
    good = frames("/site/good", good, gamma, photo)
    defective = frames("/site/bad", defective, gamma, photo)
    rates = error_rates(scores_of(good), scores_of(defective), gamma)
    threshold = Threshold(gamma=gamma, method="conformal", **promised)
    return Assessment("Evaluation", "0123456789abcdef", threshold, good, defective, *rates, [])


def press(folder):
    """A table model, 100 good rows, and 40 in which the pressure is ever further off."""
    header, *rows = table_lines(140, seed=5)
    bad = [row.split(",") for row in rows[100:]]
    for step, cells in enumerate(bad):
        cells[2] = f"{float(cells[2]) + 2 * step}"
    (folder / "good.csv").write_text("\n".join([header, *rows[:100]]))
    (folder / "bad.csv").write_text("\n".join([header, *map(",".join, bad)]))
    model = shutil.copytree(STORED / "vector/model", folder / "model")
    return model, folder / "good.csv", folder / "bad.csv"
