"""Putting a model in place loses nothing."""

import errno
import os
import shutil

import pytest

from calibration.calibrate import calibrate
from calibration.methods import Manual
from export.errors import ExportError
from export.export import export
from runtime import Scorer
from tests.support import snapshot
from training.checkpoint import Checkpoint


@pytest.fixture
def model(vector_model, tmp_path):
    return shutil.copytree(vector_model, tmp_path / "model")


def test_export_replaces_only_by_force_and_keeps_the_calibration(
    model, image_model, vector_model, caplog
):
    calibrate(Scorer(model), method=Manual(gamma=-123))
    before = snapshot(model)
    with pytest.raises(ExportError, match="--force"):
        export(image_model.parent / "run.pt", model)
    export(vector_model.parent / "run.pt", model, force=True)
    assert Scorer(model).gamma == -123  # the very same model
    assert "provisional again" not in caplog.text
    export(image_model.parent / "run.pt", model, force=True)
    assert Scorer(model).threshold.provisional
    assert "gamma is provisional again" in caplog.text
    assert snapshot(model.with_name("model.replaced-1")) == before


def test_export_never_replaces_another_folder(vector_model, tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(ExportError, match="not a model"):
        export(vector_model.parent / "run.pt", tmp_path, force=True)


@pytest.mark.parametrize("fails_at", range(0, 13, 3))
def test_a_full_disk_loses_nothing(model, image_model, tmp_path, monkeypatch, fails_at):
    run, scorer = Checkpoint.load(image_model.parent / "run.pt"), Scorer(model)
    (tmp_path / "run.pt").write_bytes(b"earlier")
    before, calls = snapshot(model), iter(range(1000))

    def fsync(_):
        if next(calls) >= fails_at - 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    for work in (
        lambda: export(run, model, force=True),
        lambda: calibrate(scorer, method=Manual(gamma=1)),
        lambda: run.save(tmp_path / "run.pt"),
    ):
        with pytest.raises(OSError, match="No space left"):
            work()
    assert snapshot(model) == before
    assert snapshot(tmp_path) == {"run.pt": b"earlier"}
    assert len(list(tmp_path.iterdir())) == 2
