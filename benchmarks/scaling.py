"""Every interface on small and large synthetic inputs. Linux only; needs a quiet machine."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, product
from pathlib import Path

import click
import cv2
import numpy as np

from runtime import Scorer
from runtime.explain.text import FORMATS
from runtime.prefetch import usable_cores

from .commands import SHORT, SIZES, Row, cost_of, drawn_files, fit, idle, measured, sized_frames
from .harness import FOLDER, print_table
from .large import large_frames

_TURNS = 3


def _library(model: Path) -> Iterator[Row]:
    scorer = Scorer(model)
    scorer.score_batch([next(sized_frames())[1]] * 4)
    for name, frame in sized_frames():
        for call, work in (
            ("score", lambda frames: [scorer.score(each) for each in frames]),
            ("score_batch", scorer.score_batch),
        ):
            start = time.perf_counter()
            work([frame] * 10)
            yield [f"Scorer.{call}", name, f"{100 * (time.perf_counter() - start):.0f} ms", ""]


def _files(model: Path, work: Path, most: int) -> Iterator[Row]:
    for count in (10, most):
        folder, what = drawn_files(work / str(count), count), f"{count} files, 640×480"
        yield measured(what, "gpnd-runtime", "score", "--model", model, folder)
    video = cv2.VideoWriter(str(work / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, SIZES[0])
    for number in range(min(most, 300)):
        video.write(cv2.imread(str(folder / f"{number}.jpg")))
    video.release()
    watch = "watch", "--model", model, "--camera", work / "a.avi"
    yield measured(f"watch, a video of {number + 1} frames", "gpnd-runtime", *watch)
    options = "--model", model, "--good", drawn_files(work / "200", 200)
    yield measured("200 files", "gpnd-calibrate", *options, "--dry-run")
    yield measured("200 files, report", "gpnd-evaluate", *options, "--report", work / "report.html")


def _rows(work: Path, most: int) -> Iterator[Row]:
    random, header = np.random.default_rng(0), ",".join("abcdefghijkl")
    rows = random.normal(size=(most, 4)) @ random.normal(size=(4, 12))
    for count in (1000, most):
        np.savetxt(work / f"{count}.csv", rows[:count], "%.3f", ",", header=header, comments="")
    yield from fit("1000 rows, 100 steps", work / "1000.csv", "--kind", "vector", *SHORT)
    for count, format in ((1000, "table"), *product([most], FORMATS)):
        options = "--model", work / "1000.model", "--format", format, work / f"{count}.csv"
        yield measured(f"{count} rows, as {format}", "gpnd-runtime", "score", *options)


def _versus(model: Path, other: tuple[Path, Path], work: Path, count: int) -> Iterator[Row]:
    """`score` on one folder, by this checkout and by another in turn, from start to end."""
    folder, costs = drawn_files(work / "versus", count), []
    for _, (checkout, own) in product(range(_TURNS), [(Path(__file__).parents[1], model), other]):
        words = sys.executable, "-m", "runtime", "score", "--model", own.absolute(), folder
        costs.append(cost_of(words, cwd=checkout, env=os.environ | {"PYTHONPATH": "."}))
    ours, theirs = np.median(costs[::2], axis=0), np.median(costs[1::2], axis=0)
    for name, (wall_s, cpu_s, peak_mb) in {"this checkout": ours, "the other": theirs}.items():
        rate = f"{count / wall_s:.1f} a second ({1e3 * cpu_s / count:.1f} ms of CPU each)"
        yield [f"score, {name}", f"{count} files, 640×480", rate, f"{peak_mb:.0f} MB"]
    yield ["their ratio", "", "{:.2f} times as fast ({:.2f} by CPU)".format(*theirs / ours), ""]


def _crowded(work: Path) -> Iterator[Row]:
    """The same training alone, and beside a busy process for each core."""
    options = drawn_files(work / "few", 20), "--steps", 300, "--out", work / "few.pt", "--force"
    with ExitStack() as stack:
        for busy in (0, usable_cores()):
            for _ in range(busy):
                process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
                stack.callback(stack.enter_context(process).kill)
            yield measured(f"20 images, 300 steps, {busy} busy processes", "gpnd-train", *options)


def _sizes(work: Path, sizes: tuple[int, ...]) -> Iterator[Row]:
    good = drawn_files(work / "sharp", 12, SIZES[1])
    for size in sizes:
        options = "--size", size, *SHORT, "--force"
        yield from fit(what := f"--size {size}, 12 images of 5 MP, 100 steps", good, *options)
        scorer, frame = Scorer(good.with_suffix(".model")), cv2.imread(str(good / "0.jpg"))
        times_ms = [scorer.score(frame).latency_ms for _ in range(7)]
        yield ["Scorer.score", what := what.partition(",")[0], f"{np.median(times_ms):.0f} ms", ""]
        yield measured(f"{what}, 12 files", "gpnd-runtime", "score", "--model", scorer.folder, good)
        shutil.rmtree(scorer.folder)


_GROUPS = "library", "idle", "files", "large", "rows", "crowded", "sizes", "versus"


@click.command()
@click.argument("model", type=FOLDER)
@click.argument("groups", nargs=-1, type=click.Choice(_GROUPS))
@click.option("--files", default=1000, help="The most files to score.")
@click.option("--rows", "most_rows", default=500_000, help="The most rows in a table.")
@click.option("--size", "sizes", multiple=True, default=[320, 640, 1024], help="For `sizes`.")
@click.option("--other", type=(FOLDER, FOLDER), help="For `versus`: a checkout, and its model.")
def main(
    model: Path,
    groups: tuple[str, ...],
    files: int,
    most_rows: int,
    sizes: tuple[int, ...],
    other: tuple[Path, Path] | None,
) -> None:
    """Time and peak memory. MODEL is the demo's. The last three groups run only if named."""
    if "versus" in groups and not other:
        raise click.UsageError("versus needs --other")
    with tempfile.TemporaryDirectory() as folder:
        (empty := (work := Path(folder)) / "empty").mkdir()
        rows = {
            "library": _library(model),
            "idle": chain(idle(model, "serve"), idle(model, "watch", "--camera", empty)),
            "files": _files(model, work, files),
            "large": large_frames(model, work),
            "rows": _rows(work, most_rows),
            "crowded": _crowded(work),
            "sizes": _sizes(work, sizes),
            "versus": _versus(model, other, work, files),
        }
        chosen = chain.from_iterable(rows[group] for group in groups or _GROUPS[:-3])
        print_table(["interface", "input", "time", "peak memory"], chosen)


if __name__ == "__main__":
    main()
