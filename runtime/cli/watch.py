"""gpnd-runtime watch."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

from ..line.assembly import open_station
from ..line.models import Models
from ..line.outputs import Output, record_output
from ..line.outputs.archive import RejectArchive
from ..line.outputs.printing import VerdictWriter
from ..line.record.store import DEFAULT_CAP_MB
from ..line.station import Station
from ..scorer import Scorer
from ..verdicts import EXIT_ERROR, in_words
from .line_options import Options, line_options, line_settings, on_signal
from .options import FOLDER, NAMING_FILES, Command, format_option, log, scorer_options
from .station_file import StationFile


def _named(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, Path]:
    folders = {name: Path(path) for name, _, path in (p.partition("=") for p in pairs) if path}
    if len(folders) != len(pairs):
        raise click.BadParameter("expected NAME=FOLDER, with each name once")
    return folders


@click.command(cls=Command, context_settings={"show_default": True})
@click.option(
    "--station",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A TOML file with these options as its keys, and with views.",
)
@scorer_options
@format_option
@line_options
@click.option(
    "--product",
    "products",
    type=NAMING_FILES,
    multiple=True,
    callback=_named,
    metavar="NAME=FOLDER",
    help="In the place of --model: one of several models that the PLC or HMI selects among.",
)
@click.option("--rejects", type=FOLDER, help="Save rejects, reviews and their overlays here.")
@click.option("--rejects-mb", type=click.FloatRange(0, 1e9), default=1000, help="Their cap.")
@click.option("--record", type=FOLDER, help="Keep every verdict and its pictures here.")
@click.option(
    "--record-mb",
    type=click.FloatRange(1, 1e9),
    help=f"Its cap. Default: the one that it had last, or {DEFAULT_CAP_MB}.",
)
@click.option("--count", type=click.IntRange(min=1), help="Stop after this many verdicts.")
def watch(station: Path | None, **options: Any) -> None:
    """Judge a camera's frames until it is stopped, or a video's until its end."""
    if station:
        file = StationFile(station, click.get_current_context())
        _watch(file.options, file.views)
    else:
        _watch(options, {})


def _watch(options: Options, views: dict[str, Options]) -> None:
    settings = line_settings(options, options["rejects"], views)
    with open_station(settings, _models(options)) as station:
        station.outputs += _outputs(options, station)
        on_signal(station.stop)
        for number in map(attrgetter("number"), station.verdicts()):  # keeping no frame
            if number == options["count"]:
                station.stop()
    log.info("%s; %d frames dropped", in_words(station.counts), station.cameras.dropped)
    if station.cameras.unmatched:
        log.warning("%d pictures matched no trigger", station.cameras.unmatched)
    if not station.cameras.live and _is_incomplete(station):
        sys.exit(EXIT_ERROR)


def _models(options: Options) -> Models:
    folders = options["products"] or {options["model"].absolute().name: options["model"]}
    return Models(folders, partial(Scorer, device=options["device"], threads=options["threads"]))


def _outputs(options: Options, station: Station) -> Iterator[Output[Any]]:
    yield _stdout(options["format"], station.models.views)
    if options["rejects"]:
        yield RejectArchive(options["rejects"], round(1e6 * options["rejects_mb"])).output()


def _stdout(format: str, views: Sequence[str]) -> Output[dict[str, Any]]:
    # Not sys.stdout itself: a thread stuck in a full pipe would hold its lock at exit.
    stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    return record_output("stdout", VerdictWriter(stdout, format, views).write)


def _is_incomplete(station: Station) -> bool:
    """A frame was not judged, or its verdict or picture was not written."""
    lasting = ("stdout", "rejects", "record", "pictures")
    unwritten = any(each.lost for each in station.outputs if each.name in lasting)
    return unwritten or station.counts["error"] > 0
