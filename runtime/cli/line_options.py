"""What the commands that run on a line share: their options, and stopping on a signal."""

import os
import re
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..line.assembly import Address, LineSettings
from ..line.sources.camera import CameraSettings
from .options import together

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
    kind = int if name in ("width", "height") else float
    return click.option(f"--{name.replace('_', '-')}", type=kind, help="Fix this camera setting.")


address_option = partial(click.option, callback=_address, metavar="[HOST:]PORT")
line_options = together(
    click.option(
        "--camera",
        required=True,
        envvar="GPND_CAMERA",
        help="An index, a stream URL, a video file or a hot folder.",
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
        metavar="PATTERN",
        help="Pair a hot folder's files with triggers by name, as in 'part_{sequence}_*.png'.",
    ),
    address_option("--http", help="Serve the live page and its API."),
    address_option("--modbus", help="Serve Modbus TCP."),
    click.option("--mqtt", metavar="URL", help="mqtt[s]://[user@]host[:port][/prefix]"),
    click.option("--mqtt-ca", type=_FILE, help="The certificate that signed the broker's."),
)


def line_settings(options: dict[str, Any], writes_to: Path | None) -> LineSettings:
    if writes_to and writes_to.resolve().is_relative_to(os.path.realpath(options["camera"])):
        raise click.UsageError("images saved inside the hot folder would be judged again")
    camera = {name: options.pop(name) for name in CameraSettings.model_fields}
    return LineSettings(camera_settings=CameraSettings(**camera), **options)


def on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())
