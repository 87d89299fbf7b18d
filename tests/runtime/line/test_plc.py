"""Modbus with a pymodbus client, and MQTT with a real mosquitto."""

import getpass
import json
import shutil
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import trustme
from paho.mqtt.client import CallbackAPIVersion, Client

from examples import parts
from runtime.line.models import Models
from runtime.line.picking.every import EveryFrame
from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.triggers import Triggers
from runtime.line.plc.handshake import Handshake
from runtime.line.plc.modbus import SELECT, STATUS, TRIGGER, Modbus
from runtime.line.shots import Shot, Source
from runtime.line.station import Station
from tests.support import free_port, listening, running, until

from .rig import Plc, paused, slowed, station_on, watching


@contextmanager
def line(stream, models, port=None, **settings):
    settings = {
        "pick": "trigger",
        "deadline_s": 5,
        "modbus": ("127.0.0.1", port or free_port()),
    } | settings
    with (
        station_on(stream.url, models, **settings) as (station, verdicts),
        Plc("127.0.0.1", port=settings["modbus"][1]) as plc,
    ):
        yield plc, station, verdicts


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


@contextmanager
def plc_of(station):
    port = free_port()
    with closing(Modbus(("127.0.0.1", port), station)), Plc("127.0.0.1", port=port) as plc:
        yield plc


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
        station.picker.trouble = "the view is not clearing"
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


@pytest.fixture
def broker(tmp_path):
    """Starts mosquitto with TLS and a password. Gives its port and a way to start it again."""
    if not (mosquitto := shutil.which("mosquitto")):
        pytest.skip("mosquitto is not installed")
    authority, port, started = trustme.CA(), free_port(), []
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "key.pem"
    )
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "line", "p@ss"], check=True)
    (tmp_path / "broker.conf").write_text(
        f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\npassword_file {tmp_path}/users\n"
        f"certfile {tmp_path}/key.pem\nkeyfile {tmp_path}/key.pem\n"
    )

    def start():
        started.append(subprocess.Popen([mosquitto, "-c", tmp_path / "broker.conf"]))
        until(lambda: listening(port))
        return started[-1]

    yield port, start
    for process in started:
        process.kill()
        process.wait()


@contextmanager
def subscriber(port, authority):
    client, messages = Client(CallbackAPIVersion.VERSION2), {"result": [], "status": [""]}
    client.username_pw_set("line", "p@ss")
    client.tls_set(str(authority))
    client.on_connect = lambda *_: client.subscribe([(f"cell/{name}", 0) for name in messages])
    client.on_message = lambda _, __, m: messages[m.topic[5:]].append(m.payload.decode())
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        until(lambda: messages["status"][-1] == "online")
        yield client, messages
    finally:
        client.disconnect()
        client.loop_stop()


def test_mqtt_survives_its_broker_being_killed(broker, stream, models, tmp_path):
    (port, start), authority = broker, tmp_path / "ca.pem"
    first, url = start(), f"mqtts://line:p%40ss@127.0.0.1:{port}/cell"
    with station_on(stream.url, models, mqtt=url, mqtt_ca=authority) as (station, verdicts):
        with subscriber(port, authority) as (_, messages):
            assert json.loads(until(lambda: messages["result"])[0])["verdict"] == "pass"
        first.kill()
        until(lambda: station.status()["lost"]["mqtt"] > 3 and "broker" in station.alarms.active)
        lost_until = verdicts[-1].number
        start()
        with subscriber(port, authority) as (_, messages):
            assert json.loads(until(lambda: messages["result"])[0])["number"] >= lost_until
        until(lambda: not {"mqtt", "broker"} & station.alarms.active.keys())


def test_mqtt_refuses_an_unknown_certificate(broker, stream, models):
    port, start = broker
    start()
    with station_on(stream.url, models, mqtt=f"mqtts://line:p%40ss@127.0.0.1:{port}") as (
        station,
        _,
    ):
        until(lambda: station.status()["lost"]["mqtt"] and "broker" in station.alarms.active)


def test_mqtt_triggers_and_the_last_will(broker, stream, models, model_copy, tmp_path):
    (port, start), authority = broker, tmp_path / "ca.pem"
    start()
    options = ["--model", model_copy, "--camera", stream.url, "--pick", "trigger", "--deadline", 5]
    options += ["--dwell", 5]
    options += ["--mqtt", f"mqtts://line@127.0.0.1:{port}/cell", "--mqtt-ca", authority]
    with (
        running("gpnd-runtime", "watch", *options, env={"GPND_MQTT_PASSWORD": "p@ss"}) as process,
        subscriber(port, authority) as (client, messages),
    ):
        time.sleep(0.3)
        assert not messages["result"]
        client.publish("cell/trigger", "41")
        result = json.loads(until(lambda: messages["result"])[0])
        assert (result["verdict"], result["sequence"]) == ("pass", 41)
        process.kill()
        until(lambda: messages["status"][-1] == "offline")


def test_a_trigger_that_the_broker_held_is_a_fault(
    broker, stream, models, model_copy, good, bad, tmp_path
):
    (port, start), authority = broker, tmp_path / "ca.pem"
    mosquitto, stream.frame = start(), bad
    options = ["--mqtt", f"mqtts://line:p%40ss@127.0.0.1:{port}/cell", "--mqtt-ca", authority]
    with (
        watching(model_copy, stream.url, *options, "--deadline", 9, "--dwell", 2) as (_, plc),
        subscriber(port, authority) as (client, messages),
    ):
        with paused(mosquitto):
            client.publish("cell/trigger", "1")
            time.sleep(2.2)
            stream.frame = good
            time.sleep(0.3)
        assert "paused" in json.loads(until(lambda: messages["result"])[0])["error"]
        time.sleep(0.5)
        client.publish("cell/trigger", "2")
        until(lambda: messages["result"][1:])
        assert plc.answer() == ("pass", 2)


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
