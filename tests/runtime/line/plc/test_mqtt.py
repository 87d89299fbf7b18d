"""MQTT, against a real broker."""

import getpass
import json
import shutil
import ssl
import subprocess
import time
from contextlib import contextmanager

import pytest
import trustme
from paho.mqtt.client import CallbackAPIVersion, Client

from runtime.line.models import Models
from tests.runtime.line.rig import paused, station_on, watching
from tests.support import free_port, listening, running, until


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


def broker_alarm(port, password, authority, folder):
    """Once the broker has hung up."""
    (folder := folder / "in").mkdir()
    url = f"mqtts://line:{password}@127.0.0.1:{port}"
    with station_on(folder, Models({}), mqtt=url, mqtt_ca=authority) as (station, _):
        until(lambda: "broker" in station.alarms.active)
        time.sleep(0.1)
        return station.alarms.active["broker"]


def test_a_wrong_password_stays_the_cause(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("runtime.line.plc.mqtt._WAIT_S", 0)
    port, start = broker
    start()
    assert broker_alarm(port, "wrong", tmp_path / "ca.pem", tmp_path) == "refused: Not authorized"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_home_made_authority_that_fails_strict_checks_is_explained(broker, tmp_path, monkeypatch):
    def as_in_python_3_13(**options):
        context = default_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    (port, start), default_context = broker, ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    monkeypatch.setattr("runtime.line.plc.mqtt._WAIT_S", 0)
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    recipe = f"{new} -subj /CN=ca -keyout ca.key -out ca.pem && {new} -subj /CN=broker -CA ca.pem"
    recipe += " -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    subprocess.run(f"{recipe} -keyout - > key.pem", shell=True, cwd=tmp_path, check=True)
    start()
    alarm = broker_alarm(port, "p%40ss", tmp_path / "ca.pem", tmp_path)
    assert "key usage extension" in alarm and "Python 3.13" in alarm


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
