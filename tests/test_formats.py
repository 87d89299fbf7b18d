"""What a release has stored must open, whole, in every later one. These files never change."""

import json
from pathlib import Path

import pytest

from export.export import export
from runtime import Scorer
from runtime.files import score_paths
from runtime.threshold import Calibration

STORED = sorted(Path(__file__).with_name("formats").glob("*/*/expected.json"))


def assert_scores(model, folder):
    results = score_paths(Scorer(model), [folder / "inputs"])
    scores = {Path(result.source).name: result.log_density for result in results}
    expected = json.loads((folder / "expected.json").read_text())["scores"]
    assert scores == pytest.approx(expected, rel=2e-3, abs=0.1)


def test_every_kind_is_stored():
    assert {path.parent.name for path in STORED} == {"patch", "image", "vector"}


@pytest.mark.parametrize("path", STORED, ids=lambda path: "-".join(path.parts[-3:-1]))
def test_a_stored_model_and_checkpoint_give_their_scores(path, tmp_path):
    folder, expected = path.parent, json.loads(path.read_text())
    assert_scores(folder / "model", folder)
    calibration = Calibration.read(folder / "model", expected["model_id"])
    assert [each.gamma for each in (*calibration.history, calibration.current)] == expected[
        "gammas"
    ]
    assert_scores(export(folder / "run.pt", tmp_path / "model").folder, folder)
