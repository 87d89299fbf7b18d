"""A running station, as a real Modbus client sees it."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from examples import parts
from runtime.line.models import Models
from runtime.line.plc.registers import SELECT, STATUS, TRIGGER
from tests.runtime.line.rig import line, slowed, watching
from tests.support import free_port, until


def test_the_handshake_and_a_restart(stream, models, bad):
    port = free_port()
    with line(stream, slowed(models, 0.3), port, trigger_delay_s=0.5) as (plc, station, verdicts):
        assert plc.status()["valid"] == 0
        assert plc.ask(7) == ("pass", 7)
        stream.frame = bad
        plc.fire(8)
        waiting = plc.status()
        assert (waiting["busy"], waiting["valid"], waiting["pass"]) == (1, 0, 0)
        assert plc.answer() == ("reject", 8)
        until(lambda: len(verdicts) == 2)
        assert verdicts[1].shot.not_before >= station.triggers.latest.earliest
        assert plc.status()["heartbeat"] != waiting["heartbeat"]
        assert plc.write_register(STATUS + 2, 1).isError()
    with line(stream, models, port) as (plc, _, _):
        assert (plc.status()["valid"], plc.status()["pass"]) == (0, 0)


def test_an_overrun_is_a_fault(stream, models):
    with line(stream, slowed(models, 0.5)) as (plc, _, verdicts):
        plc.fire(1)
        assert plc.ask(2) == ("fault", 2)
        until(lambda: len(verdicts) == 2)
        assert plc.answer() == ("fault", 2)
        assert "overrun" in {v.sequence: v for v in verdicts}[2].outcome.error


def test_a_missed_deadline_is_a_fault_even_while_the_scorer_hangs(stream, models):
    with line(stream, slowed(models, 1.5), deadline_s=0.3) as (plc, _, verdicts):
        assert plc.ask(1) == ("fault", 1)
        assert not verdicts
        assert "deadline" in until(lambda: verdicts)[0].outcome.error
        assert plc.answer() == ("fault", 1)


def test_a_frozen_camera_and_an_empty_belt_never_pass(stream, models, tmp_path):
    belt = parts.belt(np.random.default_rng(0)).astype(np.uint8)
    parts.save(belt, tmp_path / "empty.png")
    with line(stream, models, empty=tmp_path / "empty.png", trigger_delay_s=0.5) as (
        plc,
        _,
        verdicts,
    ):
        assert plc.ask(1) == ("pass", 1)
        stream.frame = belt
        assert plc.ask(2) == ("fault", 2)
        assert "no part" in until(lambda: verdicts[1:])[0].outcome.error
        stream.mode = "frozen"
        assert plc.ask(3) == ("fault", 3)


def test_an_untriggered_pass_expires(stream, models):
    with line(stream, models, pick="every", deadline_s=1, stall_s=30) as (plc, _, _):
        until(lambda: plc.status()["pass"])
        stream.mode = "frozen"
        until(lambda: not plc.status()["valid"], seconds=10)
        assert plc.status()["pass"] == 0


def test_a_changeover(stream, models, model_copy, image_model):
    with line(stream, Models({"cap": image_model, "flange": model_copy})) as (plc, _, verdicts):
        assert (plc.ask(1), plc.status()["model"]) == (("fault", 1), 0)
        plc.write_register(SELECT, 2)
        assert (plc.ask(2), plc.status()["model"]) == (("pass", 2), 2)
        plc.write_register(SELECT, 9)
        assert plc.status()["pass"] == 0
        assert (plc.ask(3), plc.status()["model"]) == (("fault", 3), 0)
        assert "no model is named" in until(lambda: verdicts[2:])[0].outcome.error


def test_a_trigger_held_through_a_restart_is_a_fault(stream, models, model_copy):
    with watching(model_copy, stream.url, "--deadline", 9, "--dwell", 9) as (_, plc):
        plc.write_registers(TRIGGER, [1, 7])  # as a PLC does in every cycle
        assert plc.answer() == ("fault", 7)
        assert plc.ask(8) == ("pass", 8)


@pytest.mark.parametrize("pick", ["every", "trigger"])
def test_a_hot_folders_backlog_is_never_the_current_result(models, good, bad, tmp_path, pick):
    parts.save(good, tmp_path / "in/old.png")
    with line(SimpleNamespace(url=tmp_path / "in"), models, pick=pick) as (plc, _, verdicts):
        if pick == "trigger":
            plc.fire(2)
        else:
            assert until(lambda: verdicts)[0].as_dict()["backlog"]
        assert plc.status()["valid"] == 0
        time.sleep(0.02)
        parts.save(bad, tmp_path / "in/new.png")
        assert plc.answer() == ("reject", 2)
