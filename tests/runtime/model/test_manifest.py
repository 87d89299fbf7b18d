"""A model folder that is damaged, altered or foreign is refused by name."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runtime import DeviceError, GpndError, ModelError, Scorer
from runtime.model.manifest import Manifest, model_id
from runtime.model.migrations import MODEL_FORMAT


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
