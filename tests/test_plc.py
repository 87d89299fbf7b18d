"""Modbus with a pymodbus client, and MQTT with a real mosquitto."""

import getpass
import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import trustme
from paho.mqtt.client import CallbackAPIVersion, Client
from pymodbus.client import ModbusTcpClient

from examples import parts
from runtime.line.modbus import SELECT, STATUS, STATUS_NAMES, TRIGGER
from runtime.line.models import Models

from .rig import slowed, station_on
from .support import free_port, listening, running, until


class Plc(ModbusTcpClient):
    def status(self):
        registers = self.read_holding_registers(STATUS, count=len(STATUS_NAMES)).registers
        return dict(zip(STATUS_NAMES, registers, strict=True))

    def fire(self, sequence):
        self.write_register(TRIGGER, 0)
        assert not self.write_registers(TRIGGER, [1, sequence]).isError()

    def answer(self):
        status = until(lambda: (status := self.status())["valid"] and status)
        (word,) = [word for word in ("pass", "reject", "fault") if status[word]]
        return word, status["sequence"]

    def ask(self, sequence):
        self.fire(sequence)
        return self.answer()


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
        assert plc.answer()[0] == "pass"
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
