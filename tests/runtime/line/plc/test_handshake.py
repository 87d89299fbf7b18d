"""The handshake's timing, with a clock that moves only when it is told to."""

import threading
from math import isnan

import pytest

from runtime.line.models import Models
from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.picker import EveryFrame
from runtime.line.picking.triggers import Triggers
from runtime.line.plc.handshake import Handshake
from runtime.line.shots import Shot, Source
from runtime.line.station import Station
from tests.runtime.line.cell import Cell
from tests.runtime.line.rig import plc_of


class Still(Source):
    """A camera, and a clock that moves only when it is told to."""

    name, now, age_s = "still", 100.0, 0

    def __init__(self, frame):
        self.frame = frame

    def clock(self):
        return self.now

    def get(self, timeout_s):
        return Shot(self.name, 1, self.frame, None, self.now - self.age_s, self.now)


def stepped(camera, models, triggered=True):
    """A station that moves only by `step`."""
    picker = OnTrigger(Triggers(clock=camera.clock), camera) if triggered else EveryFrame()
    return Station(camera, models, picker, camera.clock)


def test_a_read_between_the_deadline_test_and_the_answer_agrees_with_it(models, good):
    station, seen = stepped(camera := Still(good), models), []
    handshake, record = Handshake(station), station._record
    reader = threading.Thread(target=lambda: seen.append(handshake.signals().verdict))

    def record_as_the_deadline_passes(*arguments):
        camera.now += 2
        reader.start()
        reader.join(0.2)
        return record(*arguments)

    station._record = record_as_the_deadline_passes
    handshake.request(1)
    list(station.step(0))
    reader.join()
    assert seen == [handshake.signals().verdict] == ["pass"]


def test_a_retrigger_right_after_a_missed_deadline_is_no_overrun(models, good):
    station = stepped(camera := Still(good), models)
    station.triggers.fire(1)
    camera.now += 1.01
    station.triggers.fire(2)
    assert [(v.sequence, v.outcome.verdict) for v in station.step(0)] == [(1, "error"), (2, "pass")]


def test_an_untriggered_result_ages_from_its_capture(models, good):
    station = stepped(camera := Still(good), models, triggered=False)
    handshake = Handshake(station, lifetime_s=1)
    for camera.age_s, at_once, later in ((0.7, "pass", None), (1.1, "error", "error")):
        list(station.step(0))
        assert handshake.signals().verdict == at_once
        camera.now += 0.4
        assert handshake.signals().verdict == later


def test_a_picker_in_trouble_is_a_fault(models, good):
    station = stepped(Still(good), models, triggered=False)
    with plc_of(station) as plc:
        list(station.step(0))
        assert (plc.status()["pass"], plc.status()["provisional"]) == (1, 0)
        next(iter(station.cameras)).picker.trouble = "the view is not clearing"
        assert (plc.status()["pass"], plc.status()["fault"]) == (0, 1)
        assert not station.status()["healthy"]


def test_the_plc_sees_a_provisional_gamma(patch_model, good):
    station = stepped(Still(good), Models({"flange": patch_model}))
    with plc_of(station) as plc:
        list(station.step(0))
        assert (plc.status()["provisional"], plc.status()["alarm"]) == (1, 1)


def test_a_sequence_that_the_plc_cannot_read_is_refused(models, good):
    station = stepped(Still(good), models)
    with plc_of(station) as plc:
        station.triggers.fire(2**16 + 7)
        assert "above 65535" in next(station.step(0)).outcome.error
        assert (plc.answer(), plc.status()["sequence_high"]) == (("fault", 7), 1)
        station.triggers.fire()
        list(station.step(0))
        assert plc.answer() == ("pass", 1)


def test_the_registers_hold_each_views_score_and_gamma(banded):
    def floats(address):
        words = plc.read_holding_registers(address, count=2).registers
        return plc.convert_from_registers(words, plc.DATATYPE.FLOAT32)

    cell = Cell(banded)
    with plc_of(cell.station) as plc:
        assert floats(17) == pytest.approx(cell.station.status()["gamma"])
        assert isnan(floats(13))
        top, side = (view.outcome for view in cell.judge("pass", "reject").views)
        expected = [side.log_density, side.gamma, top.log_density, top.gamma, side.log_density]
        assert [floats(address) for address in (13, 17, 65, 67, 70)] == pytest.approx(expected)
        assert plc.status()["view"] == 2
        cell.station.models.select("lid")
        assert plc.read_holding_registers(64, count=6).registers[::5] == [3, 3]


def test_a_missed_deadline_does_not_blame_the_view_that_had_its_frame(banded):
    cell = Cell(banded)
    with plc_of(cell.station) as plc:
        cell.show("pass", None)
        cell.station.triggers.fire()
        cell.step()
        cell.now += 31
        cell.step()
        assert (plc.status()["fault"], plc.status()["view"]) == (1, 0)


def test_a_pass_outlasts_a_reload_but_no_changeover_there_and_back_between_two_reads(banded):
    cell = Cell(banded, ("cap", "lid"))
    handshake, models = Handshake(cell.station), cell.station.models
    models.select("cap")
    cell.judge("pass", "pass")
    for products, verdict in ((["cap"], "pass"), (["lid", "cap"], "error")):
        for product in products:
            models.select(product, reload=True)
            cell.step()
        assert handshake.signals().verdict == verdict
    cell.judge("pass", "pass")
    assert handshake.signals().verdict == "pass"


def test_a_write_into_the_results_changes_nothing(banded):
    station = Cell(banded).station
    with plc_of(station) as plc:
        plc.write_register(0, 0)
        for address, values in ((0, [1, 1, 0, 1]), (199, [0, 1]), (234, [1, 1]), (400, [1])):
            assert plc.write_registers(address, values).isError()
        assert station.triggers.latest is None
