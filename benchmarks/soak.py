"""Memory and latency over many frames, through a station with its page and reject archive."""

import tempfile
from contextlib import closing
from itertools import cycle
from pathlib import Path

import click
import numpy as np

from examples import parts
from runtime.line.http.server import WebServer
from runtime.line.http.watch_api import watch_app
from runtime.line.models import Models
from runtime.line.outputs.archive import RejectArchive
from runtime.line.shots import Shot, Source
from runtime.line.station import Station

from .harness import FOLDER, print_table


class Loop(Source):
    """The demo's parts, round and round; one in fifty is defective."""

    name = "loop"

    def __init__(self, frames: int) -> None:
        random, self._frames, self._count = np.random.default_rng(2), frames, 0
        self._parts = cycle([parts.draw_part(random, None if n else "stain")[0] for n in range(50)])

    def get(self, timeout_s: float) -> Shot:
        self._count += 1
        self.ended = self._count == self._frames
        return Shot(self.name, self._count, next(self._parts))


@click.command(help=__doc__)
@click.argument("model", type=FOLDER)
@click.option("--frames", default=50_000)
def main(model: Path, frames: int) -> None:
    station, rows, ages = Station(Loop(frames), Models({"part": model})), [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(WebServer(watch_app(station), ("127.0.0.1", 0), None)),
    ):
        station.outputs.append(RejectArchive(Path(folder), 20_000_000).output())
        for verdict in station.verdicts():
            ages.append(1e3 * (verdict.decided - verdict.shot.arrived))
            if len(ages) == frames // 5:
                resident_mb = int(Path("/proc/self/statm").read_text().split()[1]) / 256
                figures = (*np.percentile(ages, [50, 99]), resident_mb)
                rows.append([verdict.number, *(f"{figure:.1f}" for figure in figures)])
                ages.clear()
    print_table(["frames", "p50 ms", "p99 ms", "resident MB"], rows)


if __name__ == "__main__":
    main()
