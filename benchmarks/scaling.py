"""Every interface on small and large synthetic inputs. Linux only; needs a quiet machine."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path

import click
import cv2
import numpy as np

from examples import parts
from runtime import Scorer
from runtime.arrays import Array
from runtime.inputs.decoding import encode_image

from .harness import FOLDER, print_table
from .speed import SCRIPTS

_SIZES = ((640, 480), (2592, 1944), (5184, 3888))

Row = list[object]


def _peak_mb(process: int) -> float:
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines()
    )
    return int(status.get("VmHWM", "0 kB").split()[0]) / 1024


def _command(what: str, name: str, *arguments: object) -> Row:
    start, peak_mb = time.perf_counter(), 0.0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([SCRIPTS / name, *map(str, arguments)], **quiet) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, _peak_mb(process.pid))
            time.sleep(0.02)
    assert process.returncode < 2, f"{name} failed on {what}"
    return [name, what, f"{time.perf_counter() - start:.1f} s", f"{peak_mb:.0f} MB"]


def _images(folder: Path, count: int, size: tuple[int, int] = (640, 480)) -> Path:
    """All different, and none a near copy of another."""
    random = np.random.default_rng(count)
    for number, part in enumerate(
        islice(cycle(parts.draw_part(random)[0] for _ in range(50)), count)
    ):
        frame = np.roll(part, (number // 50 % 15 - 7, number // 750 - 7), (0, 1))
        parts.save(cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC), folder / f"{number}.jpg")
    return folder


def _idle(model: Path, *arguments: object) -> Iterator[Row]:
    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))

    words = [SCRIPTS / "gpnd-runtime", *map(str, arguments), "--model", model, "--http", "0"]
    with subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        port = int(process.stderr.readline().rpartition(":")[2])
        time.sleep(1)
        before = ticks()
        time.sleep(5)
        share = (ticks() - before) / os.sysconf("SC_CLK_TCK") / 5
        yield [arguments[0], "idle", f"{share:.1%} of a core", f"{_peak_mb(process.pid):.0f} MB"]
        connection = HTTPConnection("127.0.0.1", port)
        for name, frame in _frames() if arguments[0] == "serve" else ():
            body, start = encode_image(frame, ".jpg"), time.perf_counter()
            for _ in range(10):
                connection.request("POST", "/score", body)
                assert b"terms" in connection.getresponse().read()
            each = f"{100 * (time.perf_counter() - start):.0f} ms"
            yield ["POST /score", f"{name} JPEG", each, f"{_peak_mb(process.pid):.0f} MB"]
        process.terminate()


def _frames() -> Iterator[tuple[str, Array]]:
    part = parts.draw_part(np.random.default_rng(0))[0]
    return (("{}×{}".format(*size), cv2.resize(part, size)) for size in _SIZES)


def _library(model: Path) -> Iterator[Row]:
    scorer = Scorer(model)
    for name, frame in _frames():
        for call, work in (
            ("score", lambda frames: [scorer.score(each) for each in frames]),
            ("score_batch", scorer.score_batch),
        ):
            start = time.perf_counter()
            work([frame] * 20)
            yield [f"Scorer.{call}", name, f"{50 * (time.perf_counter() - start):.0f} ms", ""]


def _files(model: Path, work: Path, most: int) -> Iterator[Row]:
    for count, size in ((10, _SIZES[0]), (10, _SIZES[2]), (most, _SIZES[0])):
        folder, what = _images(work / f"{count}-{size[0]}", count, size), "{} files, {}×{}"
        yield _command(what.format(count, *size), "gpnd-runtime", "score", "--model", model, folder)
    for count in (20, 200):
        options = ["--model", model, "--good", _images(work / str(count), count)]
        yield _command(f"{count} files", "gpnd-calibrate", *options, "--dry-run")
    yield _command("200 files, report", "gpnd-evaluate", *options, "--report", work / "report.html")


def _fit(what: str, good: Path, *options: object) -> Iterator[Row]:
    run, model = good.with_suffix(".pt"), good.with_suffix(".model")
    yield _command(what, "gpnd-train", good, "--out", run, *options)
    yield _command(what, "gpnd-export", "--checkpoint", run, "--out", model)


def _rows(work: Path, most: int) -> Iterator[Row]:
    for count in (1000, most):
        random, table = np.random.default_rng(0), work / f"{count}.csv"
        rows = random.normal(size=(count, 4)) @ random.normal(size=(4, 12))
        np.savetxt(table, rows, "%.3f", ",", header=",".join("abcdefghijkl"), comments="")
        yield from _fit(what := f"{count} rows", table, "--kind", "vector")
        yield _command(what, "gpnd-runtime", "score", "--model", table.with_suffix(".model"), table)


@click.command(help=__doc__)
@click.argument("model", type=FOLDER)
@click.option("--files", default=10_000, help="The most files to score.")
@click.option("--images", default=5000, help="The most images to train on.")
@click.option("--rows", "most_rows", default=500_000, help="The most rows in a table.")
def main(model: Path, files: int, images: int, most_rows: int) -> None:
    """MODEL is the demo's."""

    def rows(work: Path) -> Iterator[Row]:
        yield from _library(model)
        yield from _idle(model, "serve")
        yield from _idle(model, "watch", "--camera", work)
        yield from _files(model, work, files)
        yield from _rows(work, most_rows)
        for count in (20, images):
            yield from _fit(f"{count} images", _images(work / f"train-{count}", count))

    with tempfile.TemporaryDirectory() as folder:
        print_table(["interface", "input", "time", "peak memory"], rows(Path(folder)))


if __name__ == "__main__":
    main()
