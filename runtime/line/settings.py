"""What a station is made of, and which choices cannot work together."""

import ipaddress
import os
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Literal

from .cameras import NEEDS_TRIGGERS
from .record.database import PICTURES
from .shots import LineError
from .sources.camera import CameraSettings
from .verdicts import ONLY_VIEW

Address = tuple[str, int]
Picking = Literal["every", "trigger", "presence"]


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def in_url(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True)
class CameraSetup:
    """What may differ between the cameras of one station."""

    camera: str = field(repr=False)  # it may hold a password
    views: tuple[str, ...] = (ONLY_VIEW,)
    camera_settings: CameraSettings | None = None
    stall_s: float = 2
    trigger_delay_s: float = 0
    empty: Path | None = None
    gate_box: tuple[int, int, int, int] | None = None
    sequence_in_name: str | None = None
    part_in_name: str | None = None

    @property
    def folder(self) -> Path | None:
        """The hot folder, if it is one."""
        is_folder = not self.camera.isdecimal() and os.path.isdir(self.camera)  # noqa: PTH112
        return Path(self.camera).resolve() if is_folder else None

    def holds(self, path: Path) -> bool:
        return self.folder is not None and path.resolve().is_relative_to(self.folder)

    def check(self, pick: Picking) -> None:
        if self.gate_box and not self.empty:
            raise LineError("--gate-box goes with --empty, a frame of the empty conveyor")
        if self.part_in_name and not self.folder:
            raise LineError("--part-in-name applies to a hot folder only")
        by_software = self.camera_settings and self.camera_settings.by_software
        if by_software and (pick != "trigger" or self.trigger_delay_s):
            raise LineError("--camera-trigger software needs --pick trigger and no --trigger-delay")
        if pick != "trigger" and self.sequence_in_name:
            raise LineError("--sequence-in-name goes with --pick trigger")
        if pick != "trigger" and (pick == "presence") != bool(self.empty):
            raise LineError(
                "--pick presence goes with --empty, a frame of the empty conveyor; "
                "gpnd-runtime capture --count 1 takes one"
            )


@dataclass(frozen=True)
class LineSettings:
    cameras: tuple[CameraSetup, ...]
    pick: Picking = "every"
    deadline_s: float = 1
    dwell_s: float = 1
    http: Address | None = None
    modbus: Address | None = None
    mqtt: str | None = field(default=None, repr=False)
    mqtt_ca: Path | None = None
    record: Path | None = None
    record_mb: float | None = None
    opcua: Address | None = None
    opcua_certificate: Path | None = None
    opcua_key: Path | None = None
    opcua_user: str | None = None

    def __post_init__(self) -> None:
        if self.pick != "trigger" and len(self.cameras) > 1:
            raise LineError(NEEDS_TRIGGERS)
        if self.pick == "trigger" and not (self.http or self.modbus or self.mqtt or self.opcua):
            raise LineError(
                "--pick trigger needs --modbus, --opcua, --mqtt or --http to hear the triggers"
            )
        login = self.opcua_certificate, self.opcua_key, self.opcua_user
        if any(login) and not (self.opcua and all(login)):
            raise LineError(
                "--opcua-certificate, --opcua-key and --opcua-user go together, and with --opcua"
            )
        for camera in self.cameras:
            camera.check(self.pick)
            if self.record and camera.holds(self.record / PICTURES):
                raise LineError("--record is inside the hot folder, which would judge its pictures")
        if self.record_mb and not self.record:
            raise LineError("--record-mb goes with --record")
        for outer, inner in permutations(self.cameras, 2):
            if inner.folder and outer.holds(inner.folder):
                raise LineError(
                    f"the hot folder of view {inner.views[0]} is inside that of view "
                    f"{outer.views[0]}, which would take its pictures too"
                )
