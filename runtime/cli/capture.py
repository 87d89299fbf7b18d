"""gpnd-runtime capture."""

import time
from pathlib import Path
from threading import Event
from typing import Any

import click

from ..arrays import Array
from ..errors import FrameError
from ..explain.text import printable
from ..inputs.copies import CopyFilter
from ..inputs.resizing import WHITE, checked
from ..line.assembly import open_station
from ..line.models import Models
from ..line.outputs.archive import save_shot
from ..line.shots import Shot
from ..line.station import Station
from .line_options import line_options, line_settings, on_signal
from .options import FOLDER, Command, log


@click.command(cls=Command, context_settings={"show_default": True})
@line_options
@click.option("--out", type=FOLDER, help="The folder for the images. Without it, none is saved.")
@click.option("--count", type=click.IntRange(min=1), default=300, help="Stop after saving so many.")
@click.option("--keep-copies", is_flag=True, help="Save near copies of earlier frames too.")
def capture(out: Path | None, count: int, keep_copies: bool, **options: Any) -> None:
    """Collect training images, or with --http set up the camera, the region and the mask.

    Nothing is inspected meanwhile, so a PLC reads faults.
    """
    if not (out or options["http"]):
        raise click.UsageError("give --out to save images, or --http for the set-up page")
    # What a trigger or the presence gate picks is another part, however much alike they look.
    copies = None if keep_copies or options["pick"] != "every" else CopyFilter()
    with open_station(line_settings(options, out), Models({})) as station:
        if out:
            _save(station, out, count, copies)
        else:
            _show(station)


def _save(station: Station, out: Path, count: int, copies: CopyFilter | None) -> None:
    on_signal(station.stop)
    saved = skipped = 0
    for verdict in station.verdicts():
        try:
            frame = _frame(verdict.shot)
        except FrameError as error:
            log.warning("%s", error)
            continue
        if copies and not copies.keeps(frame):
            if (skipped := skipped + 1) == 1:  # or a still scene would look like a hang
                log.info("skipping near copies of the saved images; --keep-copies saves them too")
        else:
            click.echo(printable(str(save_shot(verdict, out))))
            if (saved := saved + 1) == count:
                station.stop()
    log.info("saved %d images in %s; skipped %d near copies", saved, out, skipped)


def _frame(shot: Shot) -> Array:
    if shot.error:
        raise FrameError(shot.error)
    return checked(shot.image, WHITE)


def _show(station: Station) -> None:
    """Until a signal. A video that has ended leaves its last frame to draw on."""
    stopped = Event()

    def stop() -> None:
        stopped.set()
        station.stop()

    on_signal(stop)
    log.info("no images are saved, since there is no --out; Ctrl+C stops")
    for _ in station.verdicts():
        pass
    while not stopped.is_set():
        time.sleep(0.1)  # on Windows, a signal does not end a wait on the event
