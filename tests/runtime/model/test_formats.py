"""What a release has stored must open, whole, in every later one. These files never change."""

import json
import shutil
from itertools import product
from pathlib import Path
from typing import get_args

import pytest

from calibration.calibrate import roll_back
from calibration.errors import CalibrationError
from calibration.evaluate import evaluate
from runtime import ModelError, Scorer
from runtime.cli.files import score_paths
from runtime.inputs.decoding import encode_image, read_image
from runtime.model.calibration import Calibration
from runtime.model.migrations import CALIBRATION_FORMAT, MODEL_FORMAT, Format
from runtime.scoring.design import Kind
from tests.support import ROOT

KINDS = get_args(Kind)
FORMATS = ROOT / "tests/formats"
STORED = sorted(FORMATS.glob("*/*/expected.json"))
CHECKPOINTS = sorted(FORMATS.glob("*/*/run.pt"))


def assert_scores(model, folder):
    results = score_paths(Scorer(model), [folder / "inputs"])
    scores = {Path(result.source).name: result.log_density for result in results}
    expected = json.loads((folder / "expected.json").read_text())["scores"]
    assert scores == pytest.approx(expected, rel=2e-3, abs=0.1)


def test_every_kind_is_stored_in_every_format():
    stored = {path.parts[-3:-1] for path in STORED}
    assert stored >= set(product(map(str, range(1, MODEL_FORMAT.version + 1)), KINDS))
    checkpoints = {path.parts[-3:-1] for path in CHECKPOINTS}
    assert checkpoints >= {*product("1", KINDS), *product("2", ("patch-gains", "image", "vector"))}


@pytest.mark.parametrize("path", STORED, ids=lambda path: "-".join(path.parts[-3:-1]))
def test_a_stored_model_gives_its_scores(path):
    folder, expected = path.parent, json.loads(path.read_text())
    assert_scores(folder / "model", folder)
    calibration = Calibration.read(folder / "model", expected["model_id"])
    assert [each.gamma for each in (*calibration.history, calibration.current)] == expected[
        "gammas"
    ]


@pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda path: "-".join(path.parts[-3:-1]))
def test_a_stored_checkpoint_gives_its_models_scores(path, tmp_path):
    export = pytest.importorskip("export.export").export
    assert_scores(export(path, tmp_path / "model").folder, path.parent)


@pytest.mark.parametrize("kind", ["patch", "image", "vector"])
def test_a_stored_calibration_knows_the_frames_that_set_it(kind, tmp_path):
    model = shutil.copytree(FORMATS / "1" / kind / "model", tmp_path / "model")
    stored = shutil.copy(FORMATS / f"2/calibration/{kind}.json", model / "calibration.json")
    scorer, frames = Scorer(model), FORMATS / "1" / kind / "inputs"
    assert scorer.gamma == json.loads(stored.read_text())["current"]["gamma"]
    if kind != "vector":
        frames = [encode_image(read_image(frames / "good.png"), ".jpg")]
    with pytest.raises(CalibrationError, match="that set gamma"):
        evaluate(scorer, frames, None)


def test_a_first_format_calibration_admits_its_gap_and_is_rewritten_whole(tmp_path):
    scorer = Scorer(shutil.copytree(FORMATS / "1/vector/model", tmp_path / "model"))
    rows, old = FORMATS / "1/vector/inputs", scorer.threshold
    assert "not recorded" in evaluate(scorer, rows, None).findings[0].message
    roll_back(scorer)
    assert not evaluate(scorer, rows, None).findings
    document = json.loads((scorer.folder / "calibration.json").read_text())
    assert document["format"] == CALIBRATION_FORMAT.version
    assert Calibration.read(scorer.folder, scorer.model_id).withdrawn == (old,)


def test_a_document_takes_only_the_steps_after_its_version():
    format = Format(lambda d: d | {"way": d["way"] + "2"}, lambda d: d | {"way": d["way"] + "3"})
    for version, way in (1, "23"), (2, "3"), (3, ""):
        assert format.upgraded({"format": version, "way": ""}, Path()) == {"format": 3, "way": way}
    for version, cause in (4, "newer"), (0, "no format"), (True, "no format"), (1, "damaged"):
        with pytest.raises(ModelError, match=cause):
            format.upgraded({"format": version}, Path())
