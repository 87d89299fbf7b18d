"""gpnd-runtime watch."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from ..explain.text import LineWriter
from ..line.assembly import open_station
from ..line.models import Models
from ..line.outputs import Output, record_output
from ..line.outputs.archive import RejectArchive
from ..line.station import Station
from ..line.verdicts import LINE_COLUMNS
from ..scorer import Scorer
from ..scoring.engine import Device
from ..verdicts import EXIT_ERROR, in_words
from .line_options import line_options, line_settings, on_signal
from .options import FOLDER, Command, format_option, log, scorer_options


def _named(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Path]:
    folders = {name: Path(path) for name, _, path in (p.partition("=") for p in pairs) if path}
    if len(folders) != len(pairs):
        raise click.BadParameter("expected NAME=FOLDER, with each name once")
    return folders


@click.command(cls=Command, context_settings={"show_default": True})
@scorer_options
@format_option
@line_options
@click.option(
    "--product",
    "products",
    multiple=True,
    callback=_named,
    metavar="NAME=FOLDER",
    help="In the place of --model: one of several models that the PLC or HMI selects among.",
)
@click.option("--rejects", type=FOLDER, help="Save rejects and their overlays here.")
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
    with open_station(line_settings(options, rejects), models) as station:
        station.outputs.append(_stdout(format))
        if rejects:
            station.outputs.append(RejectArchive(rejects, round(1e6 * rejects_mb)).output())
        on_signal(station.stop)
        for verdict in station.verdicts():
            if verdict.number == count:
                station.stop()
    log.info("%s; %d frames dropped", in_words(station.counts), station.source.dropped)
    if station.picker.unmatched:
        log.warning("%d pictures matched no trigger", station.picker.unmatched)
    if not station.source.live and _is_incomplete(station):
        sys.exit(EXIT_ERROR)


def _stdout(format: str) -> Output[dict[str, Any]]:
    # Not sys.stdout itself: a thread stuck in a full pipe would hold its lock at exit.
    stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    return record_output("stdout", LineWriter(stdout, format, LINE_COLUMNS).write)


def _is_incomplete(station: Station) -> bool:
    """A frame was not judged, or its verdict or picture was not written."""
    unwritten = any(each.lost for each in station.outputs if each.name in ("stdout", "rejects"))
    return unwritten or station.counts["error"] > 0
