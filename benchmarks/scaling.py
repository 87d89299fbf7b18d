"""Every interface on small and large synthetic inputs. Linux only; needs a quiet machine."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from http.client import HTTPConnection
from itertools import chain, cycle, islice
from pathlib import Path

import click
import cv2
import numpy as np

from examples import parts
from runtime import Scorer
from runtime.arrays import Array
from runtime.inputs.decoding import encode_image
from runtime.prefetch import usable_cores

from .harness import FOLDER, print_table
from .speed import SCRIPTS

_SIZES = ((640, 480), (2592, 1944), (5184, 3888))

Row = list[object]
_SHORT = "--steps", 100  # where the training itself is not what is timed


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
        time.sleep(2)
        share = (ticks() - before) / os.sysconf("SC_CLK_TCK") / 2
        yield [arguments[0], "idle", f"{share:.1%} of a core", f"{_peak_mb(process.pid):.0f} MB"]
        connection = HTTPConnection("127.0.0.1", port)
        for name, frame in _frames() if arguments[0] == "serve" else ():
            body, start = encode_image(frame, ".jpg"), time.perf_counter()
            for _ in range(5):
                connection.request("POST", "/score", body)
                assert b"terms" in connection.getresponse().read()
            each = f"{200 * (time.perf_counter() - start):.0f} ms"
            yield ["POST /score", f"{name} JPEG", each, f"{_peak_mb(process.pid):.0f} MB"]
        process.terminate()


def _frames() -> Iterator[tuple[str, Array]]:
    part = parts.draw_part(np.random.default_rng(0))[0]
    return (("{}×{}".format(*size), cv2.resize(part, size)) for size in _SIZES)


def _library(model: Path) -> Iterator[Row]:
    scorer = Scorer(model)
    scorer.score_batch([next(_frames())[1]] * 4)
    for name, frame in _frames():
        for call, work in (
            ("score", lambda frames: [scorer.score(each) for each in frames]),
            ("score_batch", scorer.score_batch),
        ):
            start = time.perf_counter()
            work([frame] * 10)
            yield [f"Scorer.{call}", name, f"{100 * (time.perf_counter() - start):.0f} ms", ""]


def _files(model: Path, work: Path, most: int) -> Iterator[Row]:
    for count in (10, most):
        folder, what = _images(work / str(count), count), f"{count} files, 640×480"
        yield _command(what, "gpnd-runtime", "score", "--model", model, folder)
    video = cv2.VideoWriter(str(work / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, _SIZES[0])
    for number in range(min(most, 300)):
        video.write(cv2.imread(str(folder / f"{number}.jpg")))
    video.release()
    watch = "watch", "--model", model, "--camera", work / "a.avi"
    yield _command(f"watch, a video of {number + 1} frames", "gpnd-runtime", *watch)
    options = "--model", model, "--good", _images(work / "200", 200)
    yield _command("200 files", "gpnd-calibrate", *options, "--dry-run")
    yield _command("200 files, report", "gpnd-evaluate", *options, "--report", work / "report.html")


def _large_files(model: Path, work: Path) -> Iterator[Row]:
    """Their memory. The parts are defective, so that all that can be drawn or taught is."""
    random, large, of_model = np.random.default_rng(1), work / "large", ("--model", model)
    for number in range(4):
        part = parts.draw_part(random, "stain")[0]
        parts.save(cv2.resize(part, _SIZES[2]), large / f"{number}.jpg")
    frames, record = ("--camera", large, "--count", 4), ("--record", work / "record")
    for what, *arguments in (
        ("score", *of_model, large),
        ("score --overlays", *of_model, large, "--overlays", work / "overlays"),
        ("watch --record", *of_model, *frames, *record),
        ("watch --http", *of_model, *frames, "--http", 0),
        ("watch --rejects", *of_model, *frames, "--rejects", work / "rejects"),
        ("find --images", *record, "--images", work / "found"),
        ("capture --http", *frames, "--out", work / "captured", "--keep-copies", "--http", 0),
    ):
        yield _command(f"{what}, 4 files of 20 MP", "gpnd-runtime", what.split()[0], *arguments)
    good = *of_model, "--good", _images(work / "site", 12, _SIZES[2])
    report = "--defective", large, "--report", work / "large.html"
    yield _command("report, 16 files of 20 MP", "gpnd-evaluate", *good, *report)
    teach = "--teach-defective", large, "--force", "--dry-run"
    yield _command("teaching, 16 files of 20 MP", "gpnd-calibrate", *good, *teach)


def _fit(what: str, good: Path, *options: object) -> Iterator[Row]:
    run, model = good.with_suffix(".pt"), good.with_suffix(".model")
    yield _command(what, "gpnd-train", good, "--out", run, *options)
    yield _command(what, "gpnd-export", "--checkpoint", run, "--out", model)


def _rows(work: Path, most: int) -> Iterator[Row]:
    random, header = np.random.default_rng(0), ",".join("abcdefghijkl")
    rows = random.normal(size=(most, 4)) @ random.normal(size=(4, 12))
    for count in (1000, most):
        np.savetxt(work / f"{count}.csv", rows[:count], "%.3f", ",", header=header, comments="")
    yield from _fit("1000 rows, 100 steps", work / "1000.csv", "--kind", "vector", *_SHORT)
    for count in (1000, most):
        options = "--model", work / "1000.model", work / f"{count}.csv"
        yield _command(f"{count} rows", "gpnd-runtime", "score", *options)


def _crowded(work: Path) -> Iterator[Row]:
    """The same training alone, and beside a busy process for each core."""
    options = _images(work / "few", 20), "--steps", 300, "--out", work / "few.pt", "--force"
    with ExitStack() as stack:
        for busy in (0, usable_cores()):
            for _ in range(busy):
                process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
                stack.callback(stack.enter_context(process).kill)
            yield _command(f"20 images, 300 steps, {busy} busy processes", "gpnd-train", *options)


def _sizes(work: Path, sizes: tuple[int, ...]) -> Iterator[Row]:
    good = _images(work / "sharp", 12, _SIZES[1])
    for size in sizes:
        options = "--size", size, *_SHORT, "--force"
        yield from _fit(what := f"--size {size}, 12 images of 5 MP, 100 steps", good, *options)
        scorer, frame = Scorer(good.with_suffix(".model")), cv2.imread(str(good / "0.jpg"))
        times_ms = [scorer.score(frame).latency_ms for _ in range(7)]
        yield ["Scorer.score", what := what.partition(",")[0], f"{np.median(times_ms):.0f} ms", ""]
        yield _command(f"{what}, 12 files", "gpnd-runtime", "score", "--model", scorer.folder, good)
        shutil.rmtree(scorer.folder)


_GROUPS = "library", "idle", "files", "large", "rows", "crowded", "sizes"


@click.command()
@click.argument("model", type=FOLDER)
@click.argument("groups", nargs=-1, type=click.Choice(_GROUPS))
@click.option("--files", default=1000, help="The most files to score.")
@click.option("--rows", "most_rows", default=500_000, help="The most rows in a table.")
@click.option("--size", "sizes", multiple=True, default=[320, 640, 1024], help="For `sizes`.")
def main(
    model: Path, groups: tuple[str, ...], files: int, most_rows: int, sizes: tuple[int, ...]
) -> None:
    """Time and peak memory. MODEL is the demo's. `crowded` and `sizes` run only if named."""
    with tempfile.TemporaryDirectory() as folder:
        (empty := (work := Path(folder)) / "empty").mkdir()
        rows = {
            "library": _library(model),
            "idle": chain(_idle(model, "serve"), _idle(model, "watch", "--camera", empty)),
            "files": _files(model, work, files),
            "large": _large_files(model, work),
            "rows": _rows(work, most_rows),
            "crowded": _crowded(work),
            "sizes": _sizes(work, sizes),
        }
        chosen = chain.from_iterable(rows[group] for group in groups or _GROUPS[:-2])
        print_table(["interface", "input", "time", "peak memory"], chosen)


if __name__ == "__main__":
    main()
