"""A station and its listeners, put together from settings."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from ..errors import FrameError, needs_extra
from ..inputs.decoding import read_image
from ..inputs.image import of_images
from .cameras import Camera
from .models import Models
from .parts import name_pattern
from .picking.pairing import OnTrigger
from .picking.picker import EveryFrame, Picker
from .picking.presence.gate import PresenceGate
from .picking.presence.picker import OnPresence
from .picking.triggers import Triggers
from .record.reading import LineRecord
from .record.recorder import Recorder
from .settings import Address, CameraSetup, LineSettings
from .shots import LineError, Source
from .sources import open_source
from .station import Station

log = logging.getLogger("gpnd")


def http_token() -> str | None:
    """From the environment, where other users' process lists do not show it."""
    return os.environ.get("GPND_TOKEN") or None


@contextmanager
def open_station(settings: LineSettings, models: Models) -> Iterator[Station]:
    triggers = _triggers(settings) if settings.pick == "trigger" else None
    with ExitStack() as stack:
        cameras = [_camera(setup, models, triggers, stack) for setup in settings.cameras]
        station = Station(cameras, models)
        _record(station, settings, stack)
        with needs_extra("line"):
            _listen(station, settings, stack)
        yield station


def _triggers(settings: LineSettings) -> Triggers:
    longest_delay_s = max(setup.trigger_delay_s for setup in settings.cameras)
    return Triggers(settings.deadline_s, longest_delay_s, settings.dwell_s)


def _camera(
    setup: CameraSetup, models: Models, triggers: Triggers | None, stack: ExitStack
) -> Camera:
    gate, pattern = _gate(setup, models), setup.part_in_name and name_pattern(setup.part_in_name)
    source = stack.enter_context(
        open_source(setup.camera, setup.camera_settings, setup.stall_s, setup.sequence_in_name)
    )
    return Camera(source, _picker(setup, source, triggers, gate), setup.views, pattern or None)


def _gate(setup: CameraSetup, models: Models) -> PresenceGate | None:
    if not setup.empty:
        return None
    scorer = models.scorers.get(setup.views[0])
    images = of_images(scorer.design.preprocessing) if scorer else None
    white_level = images.white_level if images else None
    try:
        return PresenceGate(read_image(setup.empty), white_level, setup.gate_box)
    except FrameError as error:
        raise LineError(f"{setup.empty}: {error}") from None


def _picker(
    setup: CameraSetup, source: Source, triggers: Triggers | None, gate: PresenceGate | None
) -> Picker:
    if triggers:
        return OnTrigger(triggers, source, gate, setup.trigger_delay_s)
    return OnPresence(gate) if gate else EveryFrame()


def _record(station: Station, settings: LineSettings, stack: ExitStack) -> None:
    if settings.record:
        cap_bytes = round(1e6 * settings.record_mb) if settings.record_mb else None
        recorder = Recorder(settings.record, station.models, cap_bytes)
        station.outputs += stack.enter_context(closing(recorder)).outputs
        station.record = LineRecord(settings.record)


def _listen(station: Station, settings: LineSettings, stack: ExitStack) -> None:
    if settings.http:
        from .http.server import WebServer
        from .http.setup_api import setup_app
        from .http.watch_api import watch_app

        name, app = ("live", watch_app) if station.models.names else ("set-up", setup_app)
        server = WebServer(app(station, http_token()), settings.http, http_token())
        log.info("%s page: %s", name, stack.enter_context(closing(server)).url)
    if settings.modbus:
        from .plc.modbus import Modbus

        stack.enter_context(closing(Modbus(settings.modbus, station, settings.deadline_s)))
    if settings.opcua:
        _serve_opcua(settings.opcua, station, settings, stack)
    if settings.mqtt:
        from .plc.mqtt import Mqtt

        broker = stack.enter_context(closing(Mqtt(settings.mqtt, station, settings.mqtt_ca)))
        station.outputs.append(broker.output())


def _serve_opcua(
    address: Address, station: Station, settings: LineSettings, stack: ExitStack
) -> None:
    with needs_extra("opcua"):
        from .plc.opcua.access import Login
        from .plc.opcua.server import OpcUa
    login = None
    if settings.opcua_certificate and settings.opcua_key and settings.opcua_user:
        if not (password := os.environ.get("GPND_OPCUA_PASSWORD")):
            raise LineError("--opcua-user needs a password: set GPND_OPCUA_PASSWORD")
        login = Login(settings.opcua_certificate, settings.opcua_key, settings.opcua_user, password)
    server = OpcUa(address, station, settings.deadline_s, login)
    log.info("OPC UA: %s", stack.enter_context(closing(server)).url)
