"""The pictures of a finished run."""

import cv2

from training.checkpoint import Checkpoint
from training.pictures import write_pictures


def test_the_papers_pictures(image_model, tmp_path):
    write_pictures(Checkpoint.load(image_model.parent / "run.pt"), tmp_path)
    for name in ("losses", "reconstructions", "samples"):
        assert cv2.imread(str(tmp_path / f"{name}.png")).std() > 5
