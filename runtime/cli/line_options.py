"""What the commands that run on a line share: their options, and stopping on a signal."""

import os
import re
import signal
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from ..line.settings import Address, CameraSetup, LineSettings
from ..line.shots import LineError
from ..line.sources.camera import CameraSettings
from ..line.verdicts import ONLY_VIEW
from .options import NAMING_FILES, together

Options = dict[str, Any]  # by the names of a command's parameters

_OF_A_SETUP = {field.name for field in fields(CameraSetup)} - {"views", "camera_settings"}
CAMERA_OPTIONS = _OF_A_SETUP | CameraSettings.model_fields.keys()  # each view may have its own

_SECONDS = click.FloatRange(min=0, min_open=True, max=86400)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _address(_context: click.Context, _option: click.Parameter, text: str | None) -> Address | None:
    if text is None:
        return None
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise click.BadParameter("expected PORT or HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


def _box(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d+(, *\d+){3}", text):
        raise click.BadParameter("expected X,Y,W,H in whole pixels")
    return tuple(map(int, text.split(",")))


def _camera_option(name: str) -> Callable[[Any], Any]:
    kind, _ = get_args(CameraSettings.model_fields[name].annotation)
    return click.option(f"--{name.replace('_', '-')}", type=kind, help="Fix this camera setting.")


address_option = partial(click.option, callback=_address, metavar="[HOST:]PORT")
line_options = together(
    click.option(
        "--camera",
        type=NAMING_FILES,
        envvar="GPND_CAMERA",
        help="An index, genicam://SERIAL, a stream URL, a video file or a hot folder.",
    ),
    *map(_camera_option, CameraSettings.model_fields),
    click.option("--stall", "stall_s", type=_SECONDS, default=2, help="Seconds with no frame."),
    click.option("--pick", type=click.Choice(["every", "trigger", "presence"]), default="every"),
    click.option("--empty", type=_FILE, help="A frame of the empty conveyor."),
    click.option(
        "--gate-box", callback=_box, metavar="X,Y,W,H", help="Look for parts only in this box."
    ),
    click.option("--deadline", "deadline_s", type=_SECONDS, default=1, help="For a verdict, s."),
    click.option(
        "--trigger-delay",
        "trigger_delay_s",
        type=click.FloatRange(0, 60),
        default=0,
        help="The camera's latency, s.",
    ),
    click.option(
        "--dwell",
        "dwell_s",
        type=_SECONDS,
        default=1,
        help="How long a part stays in view after its trigger, s.",
    ),
    click.option(
        "--sequence-in-name",
        type=NAMING_FILES,
        metavar="PATTERN",
        help="Pair a hot folder's files with triggers by name, as in 'part_{sequence}_*.png'.",
    ),
    click.option(
        "--part-in-name",
        type=NAMING_FILES,
        metavar="PATTERN",
        help="Where a hot folder's file names hold the part's id, as in '{part}_top.png'.",
    ),
    address_option("--http", help="Serve the page and its API."),
    address_option("--modbus", help="Serve Modbus TCP."),
    address_option("--opcua", help="Serve OPC UA."),
    click.option("--opcua-certificate", type=_FILE, help="The station's own, to encrypt OPC UA."),
    click.option("--opcua-key", type=_FILE, help="That certificate's private key."),
    click.option("--opcua-user", help="Who may log in, with $GPND_OPCUA_PASSWORD."),
    click.option("--mqtt", metavar="URL", help="mqtt[s]://[user@]host[:port][/prefix]"),
    click.option("--mqtt-ca", type=_FILE, help="The certificate that signed the broker's."),
)


def line_settings(
    options: Options, writes_to: Path | None, views: Mapping[str, Options] | None = None
) -> LineSettings:
    """Each view has the camera options in `options`, and its own in their place."""
    by_camera: dict[str, dict[str, Options]] = {}
    for name, own in (views or {ONLY_VIEW: {}}).items():
        if not (camera := own.get("camera", options["camera"])):
            raise click.UsageError(f"view {name} has no camera" if views else "give a --camera")
        place = os.path.realpath(camera) if os.path.exists(camera) else camera  # noqa: PTH110
        by_camera.setdefault(place, {})[name] = own
    cameras = tuple(_setup(options, sharing) for sharing in by_camera.values())
    if writes_to and any(camera.holds(writes_to) for camera in cameras):
        raise click.UsageError("images saved inside the hot folder would be judged again")
    rest = {f.name: options[f.name] for f in fields(LineSettings) if f.name in options}
    return LineSettings(cameras, **rest)


def _setup(options: Options, views: Mapping[str, Options]) -> CameraSetup:
    """Of one camera. What one of its views sets holds for them all."""
    own: Options = {}
    for view in views.values():
        if clashes := [n for n in view.keys() & own.keys() - {"camera"} if view[n] != own[n]]:
            key = min(clashes).removesuffix("_s")
            raise LineError(f"the views {', '.join(views)} share a camera, but differ in {key}")
        own |= view
    merged = options | own
    driver = CameraSettings(**{name: merged[name] for name in CameraSettings.model_fields})
    chosen = {name: merged[name] for name in _OF_A_SETUP}
    return CameraSetup(views=tuple(views), camera_settings=driver, **chosen)


def on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())
