"""A folder of one label inside that of the other."""

import cv2
import numpy as np
import pytest

from calibration.evaluate import evaluate
from runtime import Scorer

from .assessed import PHOTO, STORED


@pytest.mark.parametrize(
    ("good", "defective", "counts", "named_as_both"),
    [(".", "inner", (2, 1), False), ("inner", ".", (1, 2), False), (".", ".", (3, 0), True)],
)
def test_the_inner_folder_gives_the_label(tmp_path, good, defective, counts, named_as_both):
    (tmp_path / "inner").mkdir()
    for step, name in enumerate(["1.png", "2.png", "inner/3.png"], 1):
        cv2.imwrite(str(tmp_path / name), np.roll(cv2.imread(str(PHOTO)), 5 * step, axis=1))
    assessment = evaluate(Scorer(STORED / "image/model"), tmp_path / good, tmp_path / defective)
    assert (len(assessment.good), len(assessment.defective)) == counts
    assert ("same files are given as good" in str(assessment.findings)) == named_as_both
