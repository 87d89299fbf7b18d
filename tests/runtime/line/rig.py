"""Stand-ins for a line's hardware: a real MJPEG server on loopback, and a station on a thread."""

import json
import signal
import threading
import time
from collections import deque
from contextlib import closing, contextmanager
from dataclasses import fields
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
from pymodbus.client import ModbusTcpClient

from runtime.line.assembly import open_station
from runtime.line.http.server import WebServer
from runtime.line.plc.modbus import Modbus
from runtime.line.plc.registers import STATUS, STATUS_NAMES, TRIGGER
from runtime.line.settings import CameraSetup, LineSettings
from tests.support import free_port, listening, running, until


class Stream:
    """Shows `frame` at 30 fps with a little noise. `mode` is live, frozen, stalled or dead.

    While it is `held`, frames pile up on the way; then they come three times as fast as usual.
    """

    def __init__(self, frame):
        self.frame, self.mode, self.sent, self.held = frame, "live", 0, False
        stream = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if stream.mode == "dead":
                    return
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                link = deque()
                try:
                    while stream.mode != "dead":
                        time.sleep(1 / 30)
                        if stream.mode != "stalled":
                            link.append(stream.part())
                        for _ in range(0 if stream.held else min(len(link), 3)):
                            self.wfile.write(link.popleft())
                except OSError:
                    pass

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", port := free_port()), Handler)
        self.url = f"http://127.0.0.1:{port}/video"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def part(self):
        self.sent += self.mode == "live"
        frame = self.frame.copy()
        frame[:8, :8] += np.random.default_rng(self.sent).integers(0, 3, (8, 8, 1), np.uint8)
        full_colour = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 100, *full_colour])[1]
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
        return head.encode() + jpeg.tobytes() + b"\r\n"

    def close(self):
        self.mode = "dead"
        self._server.shutdown()
        self._server.server_close()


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
def plc_of(station):
    port = free_port()
    with closing(Modbus(("127.0.0.1", port), station)), Plc("127.0.0.1", port=port) as plc:
        yield plc


@contextmanager
def watching(model, camera, *options, port=None, env=None):
    """A real `watch` process that takes triggers, and a PLC connected to it."""
    port = port or free_port()
    options = ["--camera", camera, "--pick", "trigger", "--modbus", port, *options]
    with running("gpnd-runtime", "watch", "--model", model, *options, env=env) as process:
        until(lambda: listening(port))
        with Plc("127.0.0.1", port=port, timeout=30) as plc:
            yield process, plc


@contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextmanager
def station_on(camera, models, **settings):
    """A running station, and the list of its verdicts so far."""
    settings.setdefault("dwell_s", 30)  # a busy machine must not look like a held-up camera
    own = {f.name: settings.pop(f.name) for f in fields(CameraSetup) if f.name in settings}
    cameras = (CameraSetup(str(camera), models.views, **own),)
    with open_station(LineSettings(cameras, **settings), models) as station, run(station) as seen:
        yield station, seen


@contextmanager
def run(station):
    """On a thread. Gives the list of its verdicts so far."""
    verdicts = []
    thread = threading.Thread(target=lambda: [verdicts.append(v) for v in station.verdicts()])
    thread.start()
    try:
        yield verdicts
    finally:
        station.stop()
        thread.join()


def slowed(models, seconds):
    judge = models.judge

    def slow(*arguments):
        time.sleep(seconds)
        return judge(*arguments)

    models.judge = slow
    return models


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


def call(port, method, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        response = connection.getresponse()
        is_json = response.getheader("content-type") == "application/json"
        return response.status, json.load(response) if is_json else response.read()


@contextmanager
def serving(app):
    with closing(WebServer(app, ("127.0.0.1", port := free_port()), None)):
        yield port
