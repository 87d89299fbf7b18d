"""A station's time for a part, with a PLC alone and with the page and the record too.

MODEL is the demo's. Linux only; needs a quiet machine.
"""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from runtime import Scorer
from runtime.arrays import Array

from .cell import cell, drawn_parts
from .harness import FOLDER, print_table

_SETTLING = 20  # parts that are not counted, while the clients start
_HEADER = [
    *("views", "attached", "frame to verdict, median ms", "p99", "p99 / median"),
    *("trigger to Modbus, median ms", "p99", "median less one `score`"),
    *("pictures lost", "resident MB, halfway", "at the end"),
]


def _resident_mb() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) // 256


def _score_ms(model: Path, frames: list[Array], period_s: float) -> float:
    """The frame's own time, at the line's pace: a core that has rested starts cold."""
    scorer, times_ms = Scorer(model), []
    for frame in 2 * frames:
        times_ms.append(scorer.score(frame).latency_ms)
        time.sleep(max(0, period_s - times_ms[-1] / 1e3))
    return float(np.median(times_ms))


def _row(
    model: Path,
    frames: list[Array],
    views: int,
    attached: bool,
    count: int,
    period_s: float,
    score_ms: float,
) -> list[object]:
    ages, resident = [], []
    with cell(model, frames, views, attached, _SETTLING + count, period_s) as (station, plc):
        threading.Thread(target=lambda: (plc.poll(None), station.stop()), daemon=True).start()
        for verdict in station.verdicts():
            ages.append(1e3 * (verdict.decided - verdict.shot.arrived))
            if verdict.number - _SETTLING in (count // 2, count):
                resident.append(_resident_mb())
        at_plc = np.percentile(plc.recv()[_SETTLING:], [50, 99])
    median, p99 = np.percentile(ages[_SETTLING:], [50, 99])
    return [
        *(views, "PLC, page, record" if attached else "PLC", f"{median:.1f}", f"{p99:.1f}"),
        *(f"{p99 / median:.2f}", *(f"{ms:.1f}" for ms in (*at_plc, at_plc[0] - score_ms))),
        *(sum(output.lost for output in station.outputs), *resident),
    ]


@click.command(help=__doc__)
@click.argument("model", type=FOLDER)
@click.option("--parts", default=300, help="For one view. 50,000 show whether anything grows.")
@click.option("--period-ms", default=40, help="From one trigger to the next, for each view.")
@click.option("--frame", type=(int, int), default=(640, 480), help="Its width and height.")
@click.option("--views", multiple=True, default=[1, 2, 4], help="Repeat it for several.")
def main(
    model: Path, parts: int, period_ms: int, frame: tuple[int, int], views: tuple[int, ...]
) -> None:
    frames, period_s = drawn_parts(frame), period_ms / 1e3
    print(f"one `score` takes {(score_ms := _score_ms(model, frames, period_s)):.1f} ms\n")

    def rows() -> Iterator[list[object]]:
        yield _row(model, frames, 1, False, parts // 3, period_s, score_ms)
        for n in views:
            yield _row(model, frames, n, True, max(2, parts // n**2), n * period_s, score_ms)

    print_table(_HEADER, rows())


if __name__ == "__main__":
    main()
