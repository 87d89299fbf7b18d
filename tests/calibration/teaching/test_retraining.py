"""Lessons through training and export."""

import shutil

import pytest
from click.testing import CliRunner

from export.export import export
from export.folder import staged
from runtime import Scorer
from tests.support import ROOT
from training.cli import main
from training.errors import TrainingError
from training.settings import Settings
from training.train import train

from .conftest import drawn, passed, resupplied, saved

SMALL = {"size": 96, "views": 30, "steps": 100}


def test_a_retrained_model_is_taught_from_its_checkpoint(data, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    saved(drawn(2, "stain"), tmp_path / "escapes/stain")
    saved(drawn(6, change=resupplied), tmp_path / "supplier")
    (tmp_path / "small.toml").write_text("\n".join(f"{k} = {v}" for k, v in SMALL.items()))
    options = "--settings small.toml --teach-defective escapes --teach-good supplier"
    assert CliRunner().invoke(main, [str(data / "site"), *options.split()]).exit_code == 0
    scorer = Scorer(export("run.pt").folder)
    assert scorer.calibration.taught.in_words == "6 photos as good, 2 photos as defective (stain)"
    assert scorer.score("escapes/stain/0.bmp").resembles == "stain"
    assert passed(scorer, drawn(6, None, 1, resupplied)) >= 3
    assert scorer.prepare("supplier/0.bmp").digest in scorer.manifest.read_seen(scorer.folder)
    with staged(scorer.folder) as folder:
        shutil.copytree(ROOT / "tests/formats/2/vector/model", folder, dirs_exist_ok=True)
    assert "the earlier model was taught 6 photos as good" in caplog.text


def test_training_refuses_what_it_cannot_teach_before_it_starts(data, tmp_path):
    site, out = data / "site", tmp_path / "run.pt"
    with pytest.raises(TrainingError, match="only the patch kind"):
        train(site, out, Settings.resolve(kind="image"), teach_good=site)
    with pytest.raises(TrainingError, match="1 photos are both good and defective"):
        train(site, out, Settings.resolve(**SMALL), teach_defective=site / "000.png")
