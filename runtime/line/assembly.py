"""A station and its listeners, put together from settings."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..errors import FrameError, needs_extra
from ..inputs.decoding import read_image
from ..inputs.image import of_images
from .models import Models
from .picking.pairing import OnTrigger
from .picking.picker import EveryFrame, Picker
from .picking.presence.gate import PresenceGate
from .picking.presence.picker import OnPresence
from .picking.triggers import Triggers
from .shots import LineError, Source
from .sources import open_source
from .sources.camera import CameraSettings
from .station import Station

Address = tuple[str, int]

log = logging.getLogger("gpnd")


@dataclass(frozen=True)
class LineSettings:
    camera: str = field(repr=False)  # it may hold a password
    camera_settings: CameraSettings | None = None
    stall_s: float = 2
    pick: Literal["every", "trigger", "presence"] = "every"
    empty: Path | None = None
    deadline_s: float = 1
    trigger_delay_s: float = 0
    http: Address | None = None
    modbus: Address | None = None
    mqtt: str | None = field(default=None, repr=False)
    mqtt_ca: Path | None = None
    dwell_s: float = 1
    sequence_in_name: str | None = None
    gate_box: tuple[int, int, int, int] | None = None


def http_token() -> str | None:
    """From the environment, where other users' process lists do not show it."""
    return os.environ.get("GPND_TOKEN") or None


@contextmanager
def open_station(settings: LineSettings, models: Models) -> Iterator[Station]:
    gate = _gate(settings, models)
    _check(settings)
    with ExitStack() as stack:
        source = stack.enter_context(
            open_source(
                settings.camera,
                settings.camera_settings,
                settings.stall_s,
                settings.sequence_in_name,
            )
        )
        station = Station(source, models, _picker(settings, source, gate))
        with needs_extra("line"):
            _listen(station, settings, stack)
        yield station


def _gate(settings: LineSettings, models: Models) -> PresenceGate | None:
    if not settings.empty:
        if settings.gate_box:
            raise LineError("--gate-box goes with --empty, a frame of the empty conveyor")
        return None
    images = of_images(models.scorer.design.preprocessing) if models.scorer else None
    white_level = images.white_level if images else None
    try:
        return PresenceGate(read_image(settings.empty), white_level, settings.gate_box)
    except FrameError as error:
        raise LineError(f"{settings.empty}: {error}") from None


def _check(settings: LineSettings) -> None:
    if settings.pick == "trigger":
        if not (settings.http or settings.modbus or settings.mqtt):
            raise LineError("--pick trigger needs --modbus, --mqtt or --http to hear the triggers")
    elif settings.sequence_in_name:
        raise LineError("--sequence-in-name goes with --pick trigger")
    elif (settings.pick == "presence") != bool(settings.empty):
        raise LineError(
            "--pick presence goes with --empty, a frame of the empty conveyor; "
            "gpnd-runtime capture --count 1 takes one"
        )


def _picker(settings: LineSettings, source: Source, gate: PresenceGate | None) -> Picker:
    if settings.pick == "trigger":
        triggers = Triggers(settings.deadline_s, settings.trigger_delay_s, settings.dwell_s)
        return OnTrigger(triggers, source, gate)
    return OnPresence(gate) if gate else EveryFrame()


def _listen(station: Station, settings: LineSettings, stack: ExitStack) -> None:
    if settings.http:
        from .http.server import WebServer
        from .http.watch_api import watch_app

        server = WebServer(watch_app(station, http_token()), settings.http, http_token())
        log.info("live page: %s", stack.enter_context(closing(server)).url)
    if settings.modbus:
        from .plc.modbus import Modbus

        stack.enter_context(closing(Modbus(settings.modbus, station, settings.deadline_s)))
    if settings.mqtt:
        from .plc.mqtt import Mqtt

        broker = stack.enter_context(closing(Mqtt(settings.mqtt, station, settings.mqtt_ca)))
        station.outputs.append(broker.output())
