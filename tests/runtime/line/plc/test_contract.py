"""What every way to trigger a station promises, tried on two views with a real client of each.

A protocol joins with a context manager in CLIENTS. It attaches its adapter to the station, and
gives `ask(sequence, part)`, which returns an `Answer`, and `select(product)`.
"""

import json
import shutil
import subprocess
import time
from contextlib import closing, contextmanager
from queue import Queue
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from runtime.line.http.watch_api import watch_app
from runtime.line.plc.mqtt import Mqtt
from tests.runtime.line.cell import VIEWS, Cell, paced
from tests.runtime.line.plc.opcua_rig import VERDICTS, opcua_of
from tests.runtime.line.rig import call, plc_of, run, serving
from tests.support import free_port, listening, until

PRODUCTS = "cap", "lid"


class Answer(NamedTuple):
    verdict: str
    sequence: int
    part: str | None
    views: list[str]  # their verdicts

    @classmethod
    def of(cls, record):
        views = [view["verdict"] for view in record["views"]]
        return cls(record["verdict"], record["sequence"], record["part"], views)


@contextmanager
def modbus(station):
    """With the numbers of docs/plc.md, not the code's."""

    def ask(sequence, part):
        text = plc.convert_to_registers((part or "").ljust(64, "\0"), plc.DATATYPE.STRING)[:32]
        plc.write_register(200, 0)
        write = {"write_address": 200, "values": [1, sequence, 0, *text]}
        assert not plc.readwrite_registers(read_address=3, read_count=1, **write).isError()
        until(lambda: plc.status()["valid"])
        words = plc.read_input_registers(0, count=74).registers
        verdicts = {(1, 0, 0, 0): "pass", (0, 1, 0, 0): "reject", (0, 0, 1, 0): "error"}
        verdict = (verdicts | {(0, 1, 0, 1): "review"})[*words[5:8], words[19]]
        views = [(None, "pass", "reject", "error", "review")[code] for code in words[64::5]]
        part = plc.convert_from_registers(words[32:64], plc.DATATYPE.STRING)
        return Answer(verdict, words[8], part or None, views)

    with plc_of(station) as plc:
        yield ask, lambda product: plc.write_register(2, PRODUCTS.index(product) + 1)


@contextmanager
def opcua(station):
    def ask(sequence, part):
        plc.fire(sequence, part or "")
        result = plc.result()
        flags = {"Pass": "pass", "Reject": "reject", "Fault": "error", "Reject Review": "review"}
        verdict = flags[" ".join(f for f in ("Pass", "Reject", "Review", "Fault") if result[f])]
        assert VERDICTS[result["Verdict"]] == verdict
        views = [VERDICTS[code] for code in plc.read(*(f"Views.{v}.Verdict" for v in VIEWS))]
        return Answer(verdict, result["Sequence"], result["Part"] or None, views)

    with opcua_of(station) as plc:
        yield ask, lambda product: plc.write(Product=product)


@contextmanager
def http(station):
    def ask(sequence, part):
        query = urlencode({"sequence": sequence} | ({"part": part} if part else {}))
        return Answer.of(call(port, "POST", f"/trigger?{query}")[1])

    with serving(watch_app(station)) as port:
        yield ask, lambda product: call(port, "PUT", f"/model?name={product}")


@contextmanager
def mqtt(station):
    def ask(sequence, part):
        payload = json.dumps({"sequence": sequence, "part": part}) if part else sequence
        client.publish("gpnd/trigger", payload)
        return Answer.of(json.loads(messages.get(timeout=30)))

    client, messages = Client(CallbackAPIVersion.VERSION2), Queue()
    client.on_message = lambda _, __, message: messages.put(message.payload)
    with mosquitto() as port, closing(Mqtt(f"mqtt://127.0.0.1:{port}", station)) as adapter:
        station.outputs.append(adapter.output())
        client.connect("127.0.0.1", port)
        client.subscribe([("gpnd/result", 0), ("gpnd/status", 0)])
        client.loop_start()
        assert messages.get(timeout=30) == b"online"
        yield ask, lambda product: client.publish("gpnd/model", product)
        client.disconnect()
        client.loop_stop()


@contextmanager
def mosquitto():
    """With no configuration, it listens on loopback only."""
    if not (program := shutil.which("mosquitto")):
        pytest.skip("mosquitto is not installed")
    with subprocess.Popen([program, "-p", str(port := free_port())]) as process:
        try:
            until(lambda: listening(port))
            yield port
        finally:
            process.kill()


CLIENTS = [modbus, opcua, http, mqtt]


@pytest.fixture(scope="module", params=CLIENTS)
def connected(request, banded):
    cell = Cell(banded, PRODUCTS, time.monotonic)
    paced(cell.top)
    with request.param(cell.station) as (ask, select), run(cell.station):
        yield cell, ask, select


@pytest.fixture
def line(connected):
    cell, ask, select = connected
    select("cap")
    until(lambda: cell.station.models.ready and cell.station.models.active == "cap")
    cell.show("pass", "pass")
    return cell, ask, select


def test_one_trigger_gives_one_verdict_with_its_part_and_its_views(line):
    cell, ask, _ = line
    before = cell.station.counts.total()
    for sequence, side in enumerate(("pass", "review", "reject", "error"), 1):
        cell.show("pass", side)
        assert ask(sequence, f"SN-{sequence}") == (side, sequence, f"SN-{sequence}", ["pass", side])
    assert cell.station.counts.total() == before + 4


@pytest.mark.parametrize("part", ["00042", "Größe 5/8&=", "x" * 64, None])
def test_the_parts_id_comes_back_as_it_was_sent(line, part):
    assert line[1](5, part) == ("pass", 5, part, ["pass", "pass"])


def test_an_id_that_is_not_text_is_a_fault(line):
    assert line[1](6, "SN\x07-1") == ("error", 6, None, ["error", "error"])


def test_a_changeover_takes_all_views_along(line):
    cell, ask, select = line
    select("lid")
    until(lambda: cell.station.models.active == "lid")
    assert ask(7, None).verdict == "pass"
    assert cell.station.latest.model == "lid"
