"""gpnd-runtime watch, capture and serve."""

import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..explain.text import LineWriter, printable
from ..line.assembly import Address, LineSettings, http_token, open_station
from ..line.models import Models
from ..line.outputs import record_output
from ..line.outputs.archive import RejectArchive, save_shot
from ..line.sources.camera import CameraSettings
from ..line.verdicts import LINE_COLUMNS
from ..scorer import Scorer
from ..scoring.engine import Device
from .options import EXIT_ERROR, Command, Function, format_option, log, needs_extra, scorer_options

_SECONDS = click.FloatRange(min=0, min_open=True, max=86400)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)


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


def _named(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Path]:
    folders = {name: Path(path) for name, _, path in (p.partition("=") for p in pairs) if path}
    if len(folders) != len(pairs):
        raise click.BadParameter("expected NAME=FOLDER, with each name once")
    return folders


def _line_options(function: Function) -> Function:
    listener: dict[str, Any] = {"callback": _address, "metavar": "[HOST:]PORT"}
    options = [
        click.option(
            "--camera",
            required=True,
            envvar="GPND_CAMERA",
            help="An index, a stream URL, a video file or a hot folder.",
        ),
        *(
            click.option(f"--{name.replace('_', '-')}", type=kind, help="Fix this camera setting.")
            for name in CameraSettings.model_fields
            for kind in [int if name in ("width", "height") else float]
        ),
        click.option("--stall", "stall_s", type=_SECONDS, default=2, help="Seconds with no frame."),
        click.option(
            "--pick", type=click.Choice(["every", "trigger", "presence"]), default="every"
        ),
        click.option("--empty", type=_FILE, help="A frame of the empty conveyor."),
        click.option(
            "--gate-box", callback=_box, metavar="X,Y,W,H", help="Look for parts only in this box."
        ),
        click.option(
            "--deadline", "deadline_s", type=_SECONDS, default=1, help="For a verdict, s."
        ),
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
        click.option("--http", **listener, help="Serve the live page and its API."),
        click.option("--modbus", **listener, help="Serve Modbus TCP."),
        click.option("--mqtt", metavar="URL", help="mqtt[s]://[user@]host[:port][/prefix]"),
        click.option("--mqtt-ca", type=_FILE, help="The certificate that signed the broker's."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _settings(options: dict[str, Any], writes_to: Path | None) -> LineSettings:
    if writes_to and writes_to.resolve().is_relative_to(os.path.realpath(options["camera"])):
        raise click.UsageError("images saved inside the hot folder would be judged again")
    camera = {name: options.pop(name) for name in CameraSettings.model_fields}
    return LineSettings(camera_settings=CameraSettings(**camera), **options)


def _on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop())


@click.command(cls=Command, context_settings={"show_default": True})
@scorer_options
@format_option
@_line_options
@click.option(
    "--product",
    "products",
    multiple=True,
    callback=_named,
    metavar="NAME=FOLDER",
    help="In the place of --model: one of several models that the PLC or HMI selects among.",
)
@click.option("--rejects", type=_FOLDER, help="Save rejects and their overlays here.")
@click.option("--rejects-mb", type=click.FloatRange(0, 1e9), default=1000, help="Their cap.")
@click.option("--count", type=click.IntRange(min=1), help="Stop after this many verdicts.")
def watch(
    model: Path,
    device: Device,
    threads: int | None,
    format: str,
    products: dict[str, Path],
    rejects: Path | None,
    rejects_mb: float,
    count: int | None,
    **options: Any,
) -> None:
    """Judge a camera's frames until it is stopped, or a video's until its end."""
    folders = products or {model.absolute().name: model}
    models = Models(folders, partial(Scorer, device=device, threads=threads))
    with open_station(_settings(options, rejects), models) as station:
        # Not sys.stdout itself: a thread stuck in a full pipe would hold its lock at exit.
        stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
        station.outputs.append(
            record_output("stdout", LineWriter(stdout, format, LINE_COLUMNS).write)
        )
        if rejects:
            station.outputs.append(RejectArchive(rejects, round(1e6 * rejects_mb)).output())
        _on_signal(station.stop)
        for verdict in station.verdicts():
            if verdict.number == count:
                station.stop()
    summary = (f"{number} {name}" for name, number in station.counts.items())
    log.info("%s; %d frames dropped", ", ".join(summary), station.source.dropped)
    if station.picker.unmatched:
        log.warning("%d pictures matched no trigger", station.picker.unmatched)
    unwritten = any(each.lost for each in station.outputs if each.name in ("stdout", "rejects"))
    sys.exit(
        EXIT_ERROR if not station.source.live and (station.counts["error"] or unwritten) else 0
    )


@click.command(cls=Command, context_settings={"show_default": True})
@_line_options
@click.option("--out", type=_FOLDER, required=True, help="The folder for the images.")
@click.option("--count", type=click.IntRange(min=1), default=300, help="Stop after this many.")
def capture(out: Path, count: int, **options: Any) -> None:
    """Collect training images. Nothing is inspected meanwhile, so a PLC reads faults."""
    saved = 0
    with open_station(_settings(options, out), Models({})) as station:
        _on_signal(station.stop)
        for verdict in station.verdicts():
            if verdict.shot.error:
                log.warning("%s", verdict.shot.error)
                continue
            click.echo(printable(str(save_shot(verdict.shot, out))))
            if (saved := saved + 1) == count:
                station.stop()
    log.info("saved %d images in %s", saved, out)


@click.command(cls=Command)
@scorer_options
@click.option("--http", callback=_address, default="8000", metavar="[HOST:]PORT", show_default=True)
def serve(model: Path, device: Device, threads: int | None, http: Address) -> None:
    """Score images sent by HTTP. /openapi.json describes the API."""
    with needs_extra("line"):
        from ..line.http.score_api import score_app
        from ..line.http.server import WebServer
    app, stopped = (
        score_app(Scorer(model, device, threads=threads), http_token()),
        threading.Event(),
    )
    _on_signal(stopped.set)
    with closing(WebServer(app, http, http_token())) as server:
        log.info("listening on %s", server.url)
        while not stopped.wait(1):  # Windows delivers Ctrl-C only between waits
            pass
