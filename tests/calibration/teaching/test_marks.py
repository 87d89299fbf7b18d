"""gpnd-calibrate --teach-from."""

import shutil

import cv2
import pytest
from click.testing import CliRunner

from calibration.cli import calibrate_command
from calibration.errors import CalibrationError
from calibration.teaching.marked import marked_photos
from runtime import Scorer
from runtime.line.models import Models
from tests.runtime.line.record.bench import BAD, GOOD, MODEL, Bench
from tests.support import ROOT

from .conftest import drawn, saved

OTHER = ROOT / "tests/formats/1/patch/model"


def small(photo):
    return cv2.resize(photo, (120, 90), interpolation=cv2.INTER_AREA)


def test_only_the_marked_views_of_this_model_are_taught(tmp_path, caplog):
    products = {"cap": {"top": MODEL, "side": OTHER}, "lid": {"top": OTHER, "side": OTHER}}
    with Bench(tmp_path, models=Models(products)) as bench:
        record, model_id = bench.record, Scorer(MODEL).model_id

        def marked(top, truth, **details):
            verdict = record.mark(bench.judge(top, BAD).id, truth, **details)
            return record.file(verdict["views"][0]), verdict["id"]

        bench.models.select("lid")
        marked(BAD, "defective", view="top")
        with pytest.raises(CalibrationError, match="no marked picture"):
            marked_photos(tmp_path, model_id)
        assert "another model" in caplog.text
        bench.models.select("cap")
        false_reject, _ = marked(BAD, "good")
        miss, _ = marked(GOOD, "defective", kind="dent", view="top")
        marked(GOOD, "good")
        marked(GOOD, "defective", view="side")
        marked("error", "defective", view="top")
        marked(BAD, "good")[0].unlink()
        record.unmark(marked(BAD, "good")[1])
    photos = marked_photos(tmp_path, model_id)
    assert photos == {"good": {"": [false_reject]}, "defective": {"dent": [miss]}}


def test_marks_and_folders_are_taught_together_and_the_record_names_the_lessons(tmp_path):
    model, stains = shutil.copytree(MODEL, tmp_path / "model"), drawn(6, "stain", change=small)
    site, more = saved(drawn(24, change=small), tmp_path / "site"), tmp_path / "more"
    saved(stains[4:], more / "stain")
    with Bench(tmp_path / "record", models=Models({"cap": model})) as bench:
        for photo in stains[:4]:
            bench.record.mark(bench.judge(photo).id, "defective", kind="stain")
        options = "--model", model, "--good", site, "--teach-from", bench.record.folder, "--force"
        options += "--teach-defective", more
        done = CliRunner().invoke(calibrate_command, list(map(str, options)))
        assert done.exit_code == 0, done.output
        bench.judge(GOOD)
    *_, before, after = bench.record.find()
    lessons = [bench.record.calibration(each["calibration"])["lessons"] for each in (before, after)]
    assert lessons == ["", "6 photos as defective (stain)"]
