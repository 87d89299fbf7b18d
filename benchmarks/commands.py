"""Commands as real processes, on drawn inputs: their time and peak memory. Linux only."""

import os
import resource
import subprocess
import time
from collections.abc import Iterator, Sequence
from http.client import HTTPConnection
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from examples import parts
from runtime.arrays import Array
from runtime.inputs.decoding import encode_image

from .speed import SCRIPTS

SIZES = ((640, 480), (2592, 1944), (5184, 3888))
SHORT = "--steps", 100  # where the training itself is not what is timed

Row = list[object]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def peak_mb_of(process: int) -> float:
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines()
    )
    return int(status.get("VmHWM", "0 kB").split()[0]) / 1024


def _children_cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cost_of(words: Sequence[object], **options: Any) -> Cost:
    start, cpu_s, peak_mb = time.perf_counter(), _children_cpu_s(), 0.0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, words)), **quiet, **options) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, peak_mb_of(process.pid))
            time.sleep(0.02)
    assert process.returncode in (0, 1), f"this failed: {process.args}"
    return Cost(time.perf_counter() - start, _children_cpu_s() - cpu_s, peak_mb)


def measured(what: str, name: str, *arguments: object) -> Row:
    cost = cost_of([SCRIPTS / name, *arguments])
    return [name, what, f"{cost.wall_s:.1f} s ({cost.cpu_s:.1f} of CPU)", f"{cost.peak_mb:.0f} MB"]


def drawn_files(folder: Path, count: int, size: tuple[int, int] = (640, 480)) -> Path:
    """All different, and none a near copy of another."""
    random = np.random.default_rng(count)
    for number, part in enumerate(
        islice(cycle(parts.draw_part(random)[0] for _ in range(50)), count)
    ):
        frame = np.roll(part, (number // 50 % 15 - 7, number // 750 - 7), (0, 1))
        parts.save(cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC), folder / f"{number}.jpg")
    return folder


def sized_frames() -> Iterator[tuple[str, Array]]:
    part = parts.draw_part(np.random.default_rng(0))[0]
    return (("{}×{}".format(*size), cv2.resize(part, size)) for size in SIZES)


def idle(model: Path, *arguments: object) -> Iterator[Row]:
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
        yield [arguments[0], "idle", f"{share:.1%} of a core", f"{peak_mb_of(process.pid):.0f} MB"]
        connection = HTTPConnection("127.0.0.1", port)
        posts = product(sized_frames(), ("/score", "/overlay")) if arguments[0] == "serve" else ()
        for (name, frame), route in posts:
            body, start = encode_image(frame, ".jpg"), time.perf_counter()
            for _ in range(5):
                connection.request("POST", route, body)
                assert (answer := connection.getresponse()).read() and answer.status == 200
            each = f"{200 * (time.perf_counter() - start):.0f} ms"
            yield [f"POST {route}", f"{name} JPEG", each, f"{peak_mb_of(process.pid):.0f} MB"]
        process.terminate()


def fit(what: str, good: Path, *options: object) -> Iterator[Row]:
    run, model = good.with_suffix(".pt"), good.with_suffix(".model")
    yield measured(what, "gpnd-train", good, "--out", run, *options)
    yield measured(what, "gpnd-export", "--checkpoint", run, "--out", model)
