"""gpnd-evaluate --against, and the names under which frames are listed."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from calibration.calibrate import calibrate
from calibration.cli import calibrate_command
from calibration.cli_evaluate import evaluate_command
from calibration.comparison import compare
from calibration.errors import CalibrationError
from calibration.evaluate import evaluate
from calibration.methods import FalseReject, Manual
from runtime import Scorer
from runtime.inputs.decoding import encode_image, read_image
from tests.support import snapshot

from .assessed import PHOTO, STORED, press


def run(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)))


def verdicts(scorer, *tables):
    return {r.source: r.verdict for t in tables for r in scorer.score_batch(scorer.frames(t))}


def marked(number):
    """A photo that is no near copy of one with another number."""
    photo = read_image(PHOTO)
    photo[: len(photo) // 8, : len(photo) // 8] = 20 * number
    return photo


def test_the_command_names_each_changed_verdict_and_changes_nothing(tmp_path):
    old, good, bad = press(tmp_path)
    new = shutil.copytree(old, tmp_path / "new")
    calibrate(Scorer(new), method=Manual(gamma=2))
    before, after = verdicts(Scorer(old), good, bad), verdicts(Scorer(new), good, bad)
    files = snapshot(old), snapshot(new)
    options = ["--model", new, "--against", old, "--good", good, "--defective", bad]
    changes = json.loads(run(evaluate_command, *options, "--format", "json").stdout)["changes"]
    assert {c["source"] for c in changes} == {s for s in before if before[s] != after[s]}
    assert {(c["label"], c["old"], c["new"], c["effect"]) for c in changes} == {
        ("good", "pass", "reject", "worse"),
        ("defective", "pass", "reject", "better"),
    }
    lines = run(evaluate_command, *options).stdout.splitlines()[-len(changes) :]
    assert [line.split()[::4] for line in lines] == [[c["effect"], c["name"]] for c in changes]
    assert (snapshot(old), snapshot(new)) == files


def test_what_set_either_gamma_counts_for_neither(tmp_path):
    model, good, _ = press(tmp_path)
    new, old = Scorer(model), Scorer(shutil.copytree(model, tmp_path / "old"))
    rows = list(new.frames(good))
    calibrate(new, rows[:20], method=FalseReject(rate=0.2))
    calibrate(old, rows[10:50], method=FalseReject(rate=0.2))
    found = compare(new, old, good, None)
    assert found.new.false_rejects.count == found.old.false_rejects.count == 50
    assert [finding.message[:22] for finding in found.findings] == [
        "old model: left out 40",
        "new model: left out 20",
    ]
    with pytest.raises(CalibrationError, match="new to both models; left out 20"):
        compare(new, old, rows[:50], None)


def test_two_kinds_of_model_judge_frames_from_one_reused_buffer():
    def camera(buffer=marked(0)):  # noqa: B008
        for number in range(3):
            np.copyto(buffer, marked(number))
            yield buffer

    scorers = Scorer(STORED / "image/model"), Scorer(STORED / "patch/model")
    found = compare(*scorers, [], camera())
    for scorer, side in zip(scorers, (found.new, found.old), strict=True):
        expected = [scorer.score(marked(number)).log_density for number in range(3)]
        assert [f.result.log_density for f in side.defective] == pytest.approx(expected, rel=1e-3)


def test_images_and_rows_cannot_be_compared():
    with pytest.raises(CalibrationError, match="table rows"):
        compare(Scorer(STORED / "image/model"), Scorer(STORED / "vector/model"), PHOTO, None)


def test_kinds_are_paths_below_the_given_folder(tmp_path):
    bad, model = tmp_path / "test", STORED / "image/model"
    for number, name in enumerate(["crack/cam1", "poke/cam1"]):
        (bad / name).mkdir(parents=True)
        (bad / name / "0001.png").write_bytes(encode_image(marked(number)))

    def kinds(*given):
        return list(evaluate(Scorer(model), [], list(given)).misses_by_kind)

    assert kinds(bad) == kinds(bad / "crack", bad / "poke") == ["crack/cam1", "poke/cam1"]
    assert kinds(bad / "crack/../poke/cam1") == ["cam1"]
    shutil.rmtree(bad / "poke")
    assert kinds(bad) == ["crack/cam1"]
    options = ["--model", model, "--format", "json"]
    by_hand = run(calibrate_command, *options, "--gamma", 1e6, "--dry-run", "--defective", bad)
    (bad / "good").mkdir()
    (bad / "good/0001.png").write_bytes(encode_image(marked(2)))
    for done in by_hand, run(evaluate_command, *options, tmp_path):
        assert list(json.loads(done.stdout)["misses_by_kind"]) == ["crack/cam1"]
