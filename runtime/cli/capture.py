"""gpnd-runtime capture."""

from pathlib import Path
from typing import Any

import click

from ..explain.text import printable
from ..line.assembly import open_station
from ..line.models import Models
from ..line.outputs.archive import save_shot
from .line_options import line_options, line_settings, on_signal
from .options import FOLDER, Command, log


@click.command(cls=Command, context_settings={"show_default": True})
@line_options
@click.option("--out", type=FOLDER, required=True, help="The folder for the images.")
@click.option("--count", type=click.IntRange(min=1), default=300, help="Stop after this many.")
def capture(out: Path, count: int, **options: Any) -> None:
    """Collect training images. Nothing is inspected meanwhile, so a PLC reads faults."""
    saved = 0
    with open_station(line_settings(options, out), Models({})) as station:
        on_signal(station.stop)
        for verdict in station.verdicts():
            if verdict.shot.error:
                log.warning("%s", verdict.shot.error)
                continue
            click.echo(printable(str(save_shot(verdict, out))))
            if (saved := saved + 1) == count:
                station.stop()
    log.info("saved %d images in %s", saved, out)
