"""A station and its listeners, put together from settings."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..console import needs_extra
from ..errors import FrameError
from ..images import read_image
from .camera import CameraSettings
from .models import Models
from .on_presence import OnPresence
from .picking import EveryFrame, OnTrigger
from .presence import PresenceGate
from .shots import LineError
from .sources import open_source
from .station import Station
from .triggers import Triggers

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


def http_token() -> str | None:
    """From the environment, where other users' process lists do not show it."""
    return os.environ.get("GPND_TOKEN") or None


@contextmanager
def open_station(settings: LineSettings, models: Models) -> Iterator[Station]:
    picker = _picker(settings, models)
    with ExitStack() as stack:
        source = open_source(settings.camera, settings.camera_settings, settings.stall_s)
        station = Station(stack.enter_context(source), models, picker)
        if picker.triggers and not source.live:
            raise LineError("triggers need a live source, not a video file")
        with needs_extra("line"):
            _listen(station, settings, stack)
        yield station


def _picker(settings: LineSettings, models: Models) -> EveryFrame:
    preprocessing = models.scorer.design.preprocessing if models.scorer else None
    white_level = getattr(preprocessing, "white_level", None)
    try:
        gate = PresenceGate(read_image(settings.empty), white_level) if settings.empty else None
    except FrameError as error:
        raise LineError(f"{settings.empty}: {error}") from None
    if settings.pick == "trigger":
        if not (settings.http or settings.modbus or settings.mqtt):
            raise LineError("--pick trigger needs --modbus, --mqtt or --http to hear the triggers")
        return OnTrigger(Triggers(settings.deadline_s, settings.trigger_delay_s), gate)
    if (settings.pick == "presence") != bool(gate):
        raise LineError(
            "--pick presence goes with --empty, a frame of the empty conveyor; "
            "gpnd-runtime capture --count 1 takes one"
        )
    return OnPresence(gate) if gate else EveryFrame()


def _listen(station: Station, settings: LineSettings, stack: ExitStack) -> None:
    if settings.http:
        from .watch_api import watch_app
        from .web import WebServer

        server = WebServer(watch_app(station, http_token()), settings.http, http_token())
        log.info("live page: %s", stack.enter_context(closing(server)).url)
    if settings.modbus:
        from .modbus import Modbus

        stack.enter_context(closing(Modbus(settings.modbus, station, settings.deadline_s)))
    if settings.mqtt:
        from .mqtt import Mqtt

        broker = stack.enter_context(closing(Mqtt(settings.mqtt, station, settings.mqtt_ca)))
        station.outputs.append(broker.output())
