"""Several views of one part."""

import shutil
import threading
from itertools import product

import pytest

from runtime.line.cameras import Camera
from runtime.line.models import Models
from runtime.line.outputs.archive import RejectArchive
from runtime.line.plc.handshake import Handshake
from runtime.line.shots import LineError
from runtime.line.station import Station

from .cell import VIEWS, Cell, Showing

BEST_TO_WORST = ["pass", "review", "reject", "error"]


def test_the_worst_view_gives_the_verdict(banded):
    cell, ids = Cell(banded), set()
    for shown in product(BEST_TO_WORST, repeat=2):
        record, worst = cell.judge(*shown).as_dict(), max(shown, key=BEST_TO_WORST.index)
        assert tuple(view["verdict"] for view in record["views"]) == shown
        assert (record["verdict"], record["view"]) == (worst, VIEWS[shown.index(worst)])
        ids.add(record["id"])
    assert cell.station.counts == {"pass": 1, "review": 3, "reject": 5, "error": 7}
    assert len(ids | {Cell(banded).judge("pass", "pass").id}) == 17


def test_a_missing_view_is_a_fault_and_its_frame_answers_no_later_part(banded):
    cell = Cell(banded, deadline_s=1)
    cell.show("pass", None)
    cell.station.triggers.fire(1)
    assert cell.step() == cell.step() == []
    cell.now += 1.1
    cell.show("pass", "pass")
    (verdict,) = cell.step()
    assert (verdict.outcome.verdict, verdict.sequence) == ("error", 1)
    assert verdict.error.startswith("side: no frame of this part")
    assert [view.outcome.verdict for view in verdict.views] == ["pass", "error"]
    assert [view.verdict for view in Handshake(cell.station).signals().views] == ["error"] * 2
    assert cell.judge("reject", "pass").outcome.verdict == "reject"


def test_each_camera_keeps_its_own_delay(banded):
    cell = Cell(banded, delays_s=(0, 0.5))
    cell.station.triggers.fire()
    cell.show("pass", "reject")  # the slow camera still shows the part before
    assert cell.step() == []
    cell.now += 0.5
    cell.show("reject", "pass")  # and the fast one shows the next by now
    assert [verdict.outcome.verdict for verdict in cell.step()] == ["pass"]


def test_a_camera_that_fails_between_parts_is_named(banded):
    cell = Cell(banded)
    cell.show("pass", None)
    cell.side.error = "unplugged"
    (verdict,) = cell.step()
    assert [view.outcome.verdict for view in verdict.views] == ["error", "error"]
    status = cell.station.status()
    assert (status["healthy"], status["alarms"]["source"]) == (False, "side: unplugged")


def test_views_are_scored_at_the_same_time_and_a_late_one_is_a_fault(banded):
    cell, both = Cell(banded, deadline_s=1), threading.Barrier(2, timeout=20)
    for scorer in cell.station.models.scorers.values():

        def score_together(frames, score=scorer.score_each):
            both.wait()
            cell.now += takes_s
            return score(frames)

        scorer.score_each, scorer.threads = score_together, 2
    takes_s = 0
    assert cell.judge("pass", "pass").outcome.verdict == "pass"
    takes_s = 2
    assert "missed its deadline" in cell.judge("pass", "pass").error


def test_a_changeover_is_all_or_nothing(banded, tmp_path):
    (model, frames), source = banded, Showing("both", lambda: 0)
    source.frame, lid_side = frames["pass"], shutil.copytree(model, tmp_path / "lid")
    products = {"cap": dict.fromkeys(VIEWS, model), "lid": {"top": model, "side": lid_side}}
    station = Station(source, Models(products))

    def after_selecting(name):
        Handshake(station).select(name)
        return [view.outcome.verdict for view in next(station.step(0)).views]

    assert after_selecting("cap") == ["pass", "pass"]
    shutil.rmtree(lid_side)
    assert after_selecting("lid") == ["error", "error"]
    assert (station.status()["model"], station.status()["healthy"]) == (None, False)
    assert after_selecting("cap") == ["pass", "pass"]


def test_one_views_alarm_is_not_cleared_by_the_other(banded, tmp_path):
    own = shutil.copytree(banded[0], tmp_path / "top")
    station = Station(Showing("both", lambda: 0), Models({"cap": {"top": own, "side": banded[0]}}))
    (own / "calibration.json").write_text("{")
    list(station.step(0))
    assert station.alarms.active["calibration"].startswith("top: ")


def test_cameras_that_no_trigger_joins_are_refused(banded):
    cameras = [Camera(Showing(view, None), views=[view]) for view in VIEWS]
    with pytest.raises(LineError, match="several cameras need"):
        Station(cameras, Models({"cap": dict.fromkeys(VIEWS, banded[0])}))


def test_the_archive_keeps_each_view_under_its_own_verdict(banded, tmp_path):
    cell, output = Cell(banded), RejectArchive(tmp_path, 10**8).output()
    output.send(cell.judge("pass", "pass", part="good"))
    output.send(cell.judge("pass", "review", part="../A 1"))
    output.send(cell.judge("reject", "error", part="B"))
    output.close()
    names = {(p.name.split("-")[1], p.name.split("-view-")[1]) for p in tmp_path.iterdir()}
    assert names == {
        ("pass", "top-part-%2E%2E%2FA%201.png"),
        ("review", "side-part-%2E%2E%2FA%201.png"),
        ("review", "side-part-%2E%2E%2FA%201-overlay.jpg"),
        ("reject", "top-part-B.png"),
        ("reject", "top-part-B-overlay.jpg"),
    }
    cap = sum(path.stat().st_size for path in tmp_path.iterdir())
    RejectArchive(tmp_path, cap).save(cell.judge("reject", "error", part="C"))
    assert len(list(tmp_path.glob("*part-[BC]*"))) == 4  # the next run deleted the oldest
