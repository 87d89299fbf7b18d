"""Stored lessons keep their meaning, and damaged ones are never half used."""

import json
import shutil

import numpy as np
import pytest

from calibration.calibrate import roll_back
from runtime import ModelError, Scorer
from runtime.inputs.decoding import read_image
from tests.support import ROOT

FORMATS = ROOT / "tests/formats"


@pytest.fixture
def taught(tmp_path):
    model = shutil.copytree(FORMATS / "2/patch/model", tmp_path / "model")
    shutil.copy(FORMATS / "2/calibration/patch-taught.json", model / "calibration.json")
    return Scorer(model)


def test_stored_lessons_give_their_scores(taught):
    photos = [read_image(FORMATS / f"2/patch/inputs/{name}.png") for name in ("good", "stain")]
    photos += [(photo * [0.85, 1, 1.1]).clip(0, 255).astype(np.uint8) for photo in photos]
    for stamped in photos[2:]:
        stamped[24:32, 56:66] = 0, 0, 255
    results = taught.score_batch(photos)
    cells, defects = ([result.parts[name] for result in results] for name in ("cells", "taught"))
    assert cells == pytest.approx([-94.99, -106.71, -92.11, -93.01], abs=0.5)
    assert defects == pytest.approx([-2.63, 0, -1.73, 0], abs=0.3)
    assert taught.threshold.review == 0.1
    roll_back(taught)
    assert taught.calibration.taught.in_words == "3 photos as defective (stain)"


@pytest.mark.parametrize(
    "damage",
    [
        lambda teachings: teachings.pop(),
        lambda teachings: teachings[0].update(after=1),
        lambda teachings: teachings[1].update(detector=None),
        lambda teachings: teachings[0]["defective"][0]["parts"].pop(),
        lambda teachings: teachings[1]["good"][0]["variant"]["stamp"].update(reach=[0, 10**6]),
        lambda teachings: teachings[1]["good"][0]["variant"]["stamp"]["ground_looks"][
            "shape"
        ].reverse(),
        lambda teachings: teachings[1]["detector"]["span"].update(float16="AAAA"),
        lambda teachings: teachings[1]["good"][0]["variant"]["directions"]["shape"].reverse(),
    ],
)
def test_damaged_lessons_leave_the_scorer_as_it_was(taught, damage):
    path, before = taught.folder / "calibration.json", taught.calibration
    document = json.loads(path.read_text())
    damage(document["teachings"])
    path.write_text(json.dumps(document))
    with pytest.raises(ModelError, match=r"calibration\.json"):
        taught.reload_calibration()
    assert taught.calibration is before
