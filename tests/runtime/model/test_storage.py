"""Export, the model folder, and losing nothing."""

import errno
import json
import os
import shutil
from operator import mul
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from calibration.calibrate import calibrate
from calibration.methods import Manual
from export import jvp
from export.errors import ExportError
from export.export import export
from export.first_gamma import provisional_threshold
from runtime import DeviceError, GpndError, ModelError, Scorer
from runtime.model.manifest import Manifest, model_id
from runtime.model.migrations import CHECKPOINT_FORMAT, MODEL_FORMAT
from tests.support import build, snapshot
from training.checkpoint import Checkpoint
from training.errors import CheckpointError


@pytest.fixture
def model(vector_model, tmp_path):
    return shutil.copytree(vector_model, tmp_path / "model")


def rewrite(model, change):
    """Change the manifest as a determined user would: with the id and the calibration mended."""
    document = json.loads((model / "manifest.json").read_text())
    calibration = (model / "calibration.json").read_text().replace(document["id"], "ID")
    change(document)
    document["id"] = model_id(document)
    (model / "manifest.json").write_text(json.dumps(document))
    (model / "calibration.json").write_text(calibration.replace("ID", document["id"]))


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


@pytest.mark.parametrize("gains", [(1.01, 1), (1, 1.01)], ids=["point", "tangents"])
def test_a_graph_that_disagrees_leaves_no_model(vector_model, tmp_path, monkeypatch, gains):
    push = jvp._push
    monkeypatch.setattr(jvp, "_push", lambda *given: tuple(map(mul, push(*given), gains)))
    with pytest.raises(ExportError, match=r"decoder_jvp\.onnx differs"):
        export(vector_model.parent / "run.pt", tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_defective_held_out_frames_do_not_become_gamma():
    random = np.random.default_rng(0)
    good, fit = random.normal(size=40), random.normal(size=40)
    assert provisional_threshold(good[:30], fit, True).false_reject == 1 / 31
    threshold = provisional_threshold(np.append(good[:30], [-30, -8]), fit, True)
    assert (threshold.gamma, threshold.false_reject) == (good[:30].min(), 3 / 33)


@pytest.mark.parametrize(("count", "rank"), [(38, 1), (39, 2), (59, 3), (398, 3), (999, 10)])
def test_gamma_stays_above_faint_defects_as_far_as_five_percent_allow(count, rank):
    scores = np.linspace(0, 1, count)
    threshold = provisional_threshold(scores, scores, True)
    assert (threshold.gamma, threshold.false_reject) == (scores[rank - 1], rank / (count + 1))


def test_export_states_the_rates_upper_bound(caplog):
    caplog.set_level("INFO", "gpnd")
    provisional_threshold(np.linspace(0, 1, 12), np.linspace(0, 1, 48), True)
    assert f"7.7% on average, and of at most {1 - 0.05 ** (1 / 12):.1%} with 95%" in caplog.text


def test_export_lists_the_odd_training_rows(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 1)) * np.ones(9)
    rows[41, 3] += 9
    rows += np.random.default_rng(1).normal(0, 0.1, rows.shape)
    build(rows, tmp_path, kind="vector", steps=100, latent_size=1)
    assert export(tmp_path / "run.pt", tmp_path / "again").suspicious[0][0] == "<memory>:42"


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


@pytest.mark.parametrize("harm", [Path.unlink, lambda p: p.write_bytes(p.read_bytes()[:-9])])
@pytest.mark.parametrize(
    "name", ["decoder.onnx", "features.onnx", "manifest.json", "calibration.json"]
)
def test_a_missing_or_half_copied_file_is_named(model_copy, name, harm):
    harm(model_copy / name)
    with pytest.raises(ModelError, match=name):
        Scorer(model_copy)


def test_an_altered_manifest_is_refused_but_a_resaved_one_is_not(model):
    text = (path := model / "manifest.json").read_text()
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    Scorer(model)
    path.write_text(text.replace('"worst": 1', '"worst": 2'))
    with pytest.raises(ModelError, match=r"manifest\.json was altered"):
        Scorer(model)


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        (lambda m: m.update(format=MODEL_FORMAT.version + 1), ModelError, "newer"),
        (lambda m: m["files"].update({"../run.pt": "0"}), ModelError, "expected the files"),
        (lambda m: m.update(known_answer=[0, 0, 0]), DeviceError, "known answer"),
    ],
)
def test_a_foreign_manifest_is_refused(model, change, error, cause):
    rewrite(model, change)
    with pytest.raises(error, match=cause):
        Scorer(model)


def test_another_models_calibration_is_refused(model, image_model):
    shutil.copy(image_model / "calibration.json", model)
    with pytest.raises(ModelError, match="belongs to model"):
        Scorer(model)


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.data(), JSON)
def test_the_manifest_reader_gives_a_manifest_or_a_named_error(vector_model, tmp_path, data, value):
    node = document = json.loads((vector_model / "manifest.json").read_text())
    key = data.draw(st.sampled_from(sorted(node)))
    while isinstance(node[key], dict) and data.draw(st.booleans()):
        node = node[key]
        key = data.draw(st.sampled_from(sorted(node)))
    node[key] = value
    (tmp_path / "manifest.json").write_text(json.dumps(document | {"id": model_id(document)}))
    try:
        assert Manifest.read(tmp_path).id == model_id(document)
    except GpndError as error:
        assert "manifest.json" in str(error)


def test_a_damaged_or_newer_checkpoint_is_refused(vector_model, tmp_path):
    content = bytearray((vector_model.parent / "run.pt").read_bytes())
    content[len(content) * 2 // 3 :: 997] = bytes(len(content[len(content) * 2 // 3 :: 997]))
    (tmp_path / "run.pt").write_bytes(content)
    with pytest.raises(CheckpointError, match="damaged"):
        Checkpoint.load(tmp_path / "run.pt")
    torch.save({"format": CHECKPOINT_FORMAT.version + 1}, tmp_path / "run.pt")
    with pytest.raises(CheckpointError, match="newer"):
        Checkpoint.load(tmp_path / "run.pt")
