"""What the record keeps of a verdict, and what it gives up at its cap."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest

from calibration.calibrate import calibrate
from calibration.methods import Manual
from runtime import Scorer
from runtime.line.models import Models
from runtime.line.record import recorder
from runtime.line.record.counting import count
from runtime.line.record.database import RecordError
from runtime.line.record.query import Query
from runtime.line.record.reading import LineRecord
from tests.support import ROOT, until

from .bench import BAD, GOOD, MODEL, Bench, cropping, in_12_bits

FORMAT_1 = ROOT / "tests/formats/record/1"
TWO_VIEWS = {"cap": {"top": MODEL, "side": MODEL}}


def assert_holds(recorded, given):
    """All that `given` has, as JSON has it."""
    given = json.loads(json.dumps(given))
    for kept, view in zip(recorded["views"], given.pop("views"), strict=True):
        assert view.items() <= kept.items()
    assert given.items() <= recorded.items()


def stored_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_a_verdict_comes_back_whole_with_each_view(tmp_path):
    with Bench(tmp_path / "a b?#%", models=Models(TWO_VIEWS)) as bench:
        for shown in ("pass", "pass"), ("pass", "reject"), ("error", "reject"), ("pass", "nothing"):
            verdict = bench.judge(*shown, part="007")
            assert_holds(bench.record.get(verdict.id), verdict.as_dict())
        assert bench.record.picture(verdict.id) is None
        assert np.array_equal(bench.record.picture(verdict.id, "top").image, GOOD)
        assert bench.record.get("other") is bench.record.picture(verdict.id, "other") is None


def test_each_verdict_names_the_calibration_that_gave_it(tmp_path, monkeypatch):
    model, released = shutil.copytree(MODEL, tmp_path / "model"), threading.Event()
    as_row = recorder.as_row
    monkeypatch.setattr(recorder, "as_row", lambda *row: released.wait() and as_row(*row))
    with Bench(tmp_path / "record", models=Models({"cap": model})) as bench:
        for gamma in -100, -50, -200:  # all before the first is written
            calibrate(Scorer(model), method=Manual(gamma=gamma))
            bench.send("pass")
        released.set()
        bench.settle()
    setups = [bench.record.calibration(each["calibration"]) for each in bench.record.find()]
    assert [setup["calibration"]["gamma"] for setup in setups] == [-100, -50, -200]
    assert {setup["model_id"] for setup in setups} == {Scorer(model).model_id}


def test_pictures_are_exact_and_are_drawn_without_the_model(tmp_path):
    model = shutil.copytree(MODEL, tmp_path / "model")
    frames = BAD, in_12_bits(BAD), in_12_bits(BAD)[..., 0].astype(">u2"), BAD / np.float32(255)
    with Bench(tmp_path / "record", models=Models({"cap": model}, cropping)) as bench:
        verdicts = [bench.judge(frame) for frame in frames]
        too_deep = bench.judge(in_12_bits(BAD) * 8)
    shutil.rmtree(model)
    for frame, verdict in zip(frames, verdicts, strict=True):
        picture = LineRecord(tmp_path / "record").picture(verdict.id)
        assert np.array_equal(picture.image, frame)
        assert np.array_equal(
            picture.drawn(max_side=80), verdict.outcome.overlay(frame, max_side=80)
        )
    picture = bench.record.picture(verdicts[1].id)
    plain, drawn = picture.drawn(heat=False), picture.drawn(heat=False, inspected=True)
    assert np.abs(plain - BAD.astype(int)).max() <= 1
    changed = (plain != drawn).any(axis=2)
    assert changed[:, :12].all() and changed[70:, 96:].all() and not changed[5:60, 20:110].any()
    assert too_deep.error and bench.record.picture(too_deep.id).drawn().max() == 255


def test_rows_and_the_loop_wait_for_no_picture_and_passes_yield_to_rejects(tmp_path, monkeypatch):
    released, lossless = threading.Event(), recorder.lossless
    monkeypatch.setattr(recorder, "lossless", lambda shot: released.wait() and lossless(shot))
    with Bench(tmp_path) as bench:
        for number in range(40):
            bench.send("pass" if number < 30 else "reject", part=str(number))
        until(lambda: len(list(bench.record.find())) == 40)
        bench.station._tick()
        assert not bench.kept() and "too slow" in bench.alarms["pictures"]
        released.set()
        bench.settle()
        assert bench.kept()[-10:] == [str(number) for number in range(30, 40)]
        assert len(bench.kept()) + bench.station.status()["lost"]["pictures"] == 40


def test_the_cap_takes_passes_then_rejects_then_marked_pictures(tmp_path):
    def add(part, size=1_000_000):
        frame = BAD if part.startswith("reject") else GOOD
        return bench.judge(frame, part=part, source="a.png", content=bytes(size))

    with Bench(tmp_path, 3_500_000) as bench:
        marked, withdrawn = add("marked"), add("withdrawn")
        bench.record.mark(marked.id, "defective")
        bench.record.mark(withdrawn.id, "defective")
        bench.record.unmark(withdrawn.id)
        add("reject 1"), add("pass 1")
        assert bench.kept() == ["marked", "reject 1", "pass 1"]
    with Bench(tmp_path) as bench:  # the cap is remembered
        add("reject 2"), add("pass 2")
        assert bench.kept() == ["marked", "reject 1", "reject 2"] and not bench.alarms
        add("reject 3")
        assert bench.kept() == ["marked", "reject 2", "reject 3"]
        add("reject too large", 4_000_000)
        assert bench.kept() == ["marked", "reject 2", "reject 3"]
        add("pass 3")
        assert "--record-mb" in bench.alarms["pictures"]
    assert 3_000_000 < stored_bytes(tmp_path) <= 3_500_000
    with Bench(tmp_path, 500_000) as bench:
        bench.judge("nothing")
        assert not bench.kept() and len(list(bench.record.find())) == 10


def test_the_cap_takes_the_oldest_rows_last(tmp_path):
    with Bench(tmp_path, 400_000) as bench:
        for number in range(800):
            verdict = bench.judge("nothing", part=str(number))
            if not number:
                bench.record.mark(verdict.id, "good")
            if number > 700:
                assert "--record-mb" in bench.alarms["pictures"]
    parts = [int(each["part"]) for each in bench.record.find()]
    assert parts[0] > 0 and parts == list(range(parts[0], 800))
    assert 340_000 < stored_bytes(tmp_path) <= 400_000
    assert count(tmp_path, ["product"], Query())[0]["error"] == len(parts)


def test_a_mark_can_be_changed_and_withdrawn_and_changes_no_verdict(tmp_path):
    with Bench(tmp_path, models=Models(TWO_VIEWS)) as bench:
        passed, rejected = bench.judge("pass", "pass"), bench.judge("pass", "reject")
        record = bench.record

        def mark(verdict, truth, **details):
            record.mark(verdict.id, truth, **details)
            return [record.get(verdict.id)["mark"][k] for k in ("truth", "kind", "view", "wrong")]

        assert mark(rejected, "defective", kind=" dent ") == ["defective", "dent", "side", False]
        assert mark(rejected, "good") == ["good", None, None, True]
        assert mark(passed, "defective", view="top") == ["defective", None, "top", True]
        for truth, details, cause in [
            ("defective", {}, "which view"),
            ("defective", {"view": "below"}, "no view"),
            ("defective", {"view": "top", "kind": "a\nb"}, "printable"),
            ("good", {"kind": "dent"}, "no kind"),
            ("bad", {}, "good or defective"),
        ]:
            with pytest.raises(RecordError, match=cause):
                record.mark(passed.id, truth, **details)
        with pytest.raises(RecordError, match="no verdict"):
            record.mark("other", "good")
        assert [each["id"] for each in record.find(Query(marks=("good",)))] == [rejected.id]
        assert record.unmark(rejected.id)["mark"] is None
        assert_holds(record.get(passed.id), passed.as_dict())
        assert bench.judge("pass", "pass").outcome.verdict == "pass"


def test_a_stored_record_opens_and_can_be_continued(tmp_path):
    record = LineRecord(shutil.copytree(FORMAT_1 / "record", tmp_path / "record"))
    expected = json.loads((FORMAT_1 / "verdicts.json").read_text())
    for recorded, given in zip(record.find(), expected, strict=True):
        assert_holds(recorded, given)
    picture = record.picture(expected[1]["id"], "side")
    assert np.array_equal(picture.image, in_12_bits(BAD))
    assert [list(each.box) for each in picture.grid.regions()] == [
        each["box"] for each in expected[1]["views"][1]["regions"]
    ]
    assert (picture.preprocessing.white_level, picture.preprocessing.ignored.sum()) == (4095, 192)
    assert record.file(expected[2]).read_bytes() == b"broken"
    with Bench(record.folder) as bench:
        bench.judge("pass")
    assert count(record.folder, ["product"], Query())[0]["parts"] == len(expected) + 1


@pytest.mark.parametrize(
    ("change", "cause"), [("user_version = 2", "upgrade gpnd"), ("application_id = 1", "not a rec")]
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(tmp_path, change, cause):
    file = shutil.copy(FORMAT_1 / "record/record.sqlite", tmp_path / "record.sqlite")
    with closing(sqlite3.connect(file)) as db:
        db.execute(f"PRAGMA {change}")
    content = file.read_bytes()
    for use in LineRecord(tmp_path).check, lambda: Bench(tmp_path):
        with pytest.raises(RecordError, match=cause):
            use()
    assert file.read_bytes() == content


def test_a_second_station_is_refused(tmp_path):
    with Bench(tmp_path), pytest.raises(RecordError, match="another station"):
        Bench(tmp_path)
