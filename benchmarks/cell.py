"""A station as on a line. Its page and its PLC are processes of their own, on loopback."""

import json
import multiprocessing
import queue
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from multiprocessing.connection import Connection
from pathlib import Path
from urllib.parse import urlencode

import cv2
import numpy as np
from pymodbus.client import ModbusTcpClient

from examples import parts
from runtime.arrays import Array
from runtime.line.cameras import Camera
from runtime.line.http.server import WebServer
from runtime.line.http.watch_api import watch_app
from runtime.line.models import Models
from runtime.line.outputs.archive import RejectArchive
from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.triggers import Triggers
from runtime.line.plc.modbus import Modbus
from runtime.line.plc.registers import STATUS, STATUS_NAMES, TRIGGER
from runtime.line.record.reading import LineRecord
from runtime.line.record.recorder import Recorder
from runtime.line.shots import Shot, Source
from runtime.line.station import Station

_HOST = "127.0.0.1"
_POLL_S = 0.001  # the PLC's cycle
_BREATH_S = 0.1  # the live page's pause between two states
_PROCESSES = multiprocessing.get_context("spawn")


def drawn_parts(size: tuple[int, int]) -> list[Array]:
    """The demo's; one in twenty is defective."""
    random = np.random.default_rng(2)
    return [cv2.resize(parts.draw_part(random, None if n else "stain")[0], size) for n in range(20)]


class InstantCamera(Source):
    """It has a frame as soon as it is triggered, so that all the time measured is the station's."""

    name, paired_by = "camera", "order"

    def __init__(self, frames: list[Array]) -> None:
        self._frames, self._taken = enumerate(cycle(frames), 1), queue.SimpleQueue[Shot]()

    def on_trigger(self) -> None:
        self._taken.put(Shot(self.name, *next(self._frames)))

    def get(self, timeout_s: float) -> Shot | None:
        try:
            return self._taken.get(timeout=timeout_s)
        except queue.Empty:
            return None


def _page(port: int) -> None:
    """Asks as the live page does. A browser would run on another machine."""
    connection, query = HTTPConnection(_HOST, port), {}
    while True:
        connection.request("GET", f"/state?{urlencode(query)}")
        state = json.load(connection.getresponse())
        query = {"after": state["tag"], "shown": (state["verdict"] or {}).get("id", "")}
        time.sleep(_BREATH_S)


def _plc(port: int, count: int, period_s: float, report: Connection) -> None:
    """Reports the milliseconds from writing each trigger to reading its result."""
    with ModbusTcpClient(_HOST, port=port) as plc:
        times_ms = []
        for sequence in range(count):
            plc.write_registers(TRIGGER, [0])
            start = time.perf_counter()
            plc.write_registers(TRIGGER, [1, sequence % 2**16])
            while (status := _status(plc))["busy"]:
                time.sleep(_POLL_S)
            times_ms.append(1e3 * (time.perf_counter() - start))
            assert status["valid"] and not status["fault"], status
            time.sleep(max(0, start + period_s - time.perf_counter()))
    report.send(times_ms)


def _status(plc: ModbusTcpClient) -> dict[str, int]:
    words = plc.read_holding_registers(STATUS, count=len(STATUS_NAMES)).registers
    return dict(zip(STATUS_NAMES, words, strict=True))


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as listener:
        return listener.getsockname()[1]


def _start(stack: ExitStack, *job: object) -> multiprocessing.Process:
    process = _PROCESSES.Process(target=job[0], args=job[1:], daemon=True)
    process.start()
    stack.callback(process.terminate)
    return process


def _attach(station: Station, stack: ExitStack) -> None:
    """The record, the reject archive and the page."""
    folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), _free_port()
    recorder = stack.enter_context(closing(Recorder(folder / "record", station.models, 10**8)))
    station.outputs += [*recorder.outputs, RejectArchive(folder / "rejects", 10**8).output()]
    station.record = LineRecord(folder / "record")
    stack.enter_context(closing(WebServer(watch_app(station), (_HOST, port), None)))
    _start(stack, _page, port)


@contextmanager
def cell(
    model: Path, frames: list[Array], views: int, attached: bool, count: int, period_s: float
) -> Iterator[tuple[Station, Connection]]:
    """A station whose PLC sends `count` triggers, and the pipe on which that then reports."""
    names, source = [f"view{n}" for n in range(views)], InstantCamera(frames)
    camera = Camera(source, OnTrigger(Triggers(deadline_s=5, dwell_s=5), source), names)
    station = Station([camera], Models({"part": dict.fromkeys(names, model)}))
    (report, sender), port = _PROCESSES.Pipe(duplex=False), _free_port()
    with ExitStack() as stack:
        if attached:
            _attach(station, stack)
        stack.enter_context(closing(Modbus((_HOST, port), station)))
        with sender:  # the PLC's copy stays open until it ends
            _start(stack, _plc, port, count, period_s, sender)
        yield station, report
