"""Us and the peers side by side, from decoded frame to heat map. Needs a quiet machine."""

import inspect
import json
import subprocess
import sys
import sysconfig
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import click
import cv2
import numpy as np
import onnx
import onnxruntime

from runtime import Scorer
from runtime.inputs.decoding import find_images, read_image
from runtime.inputs.resizing import displayable

from .harness import FOLDER, PEERS, cached, peer, peers_option, print_table, runs_option
from .peers import laps_ms

SCRIPTS = Path(sysconfig.get_path("scripts"))
_ENGINES = ("onnxruntime", "openvino-f32", "openvino-bf16")
_ROUNDS = 7  # in turn, so that a change in the machine's speed falls on all alike


def seconds(*command: object) -> float:
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], capture_output=True, check=False)
    if done.returncode > 1 or b"Traceback" in done.stderr:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


def fit_seconds(good: Path, model: Path, *options: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run.pt")
        training = seconds(SCRIPTS / "gpnd-train", good, "--out", run, *options)
        return training + seconds(SCRIPTS / "gpnd-export", "--checkpoint", run, "--out", model)


def _our_latency(model: Path, image: Path) -> list[float]:
    frame = displayable(read_image(image))  # in colour, as the peers read it
    scorer = Scorer(model, "cpu")
    return laps_ms(lambda: scorer.score(frame).heatmap)


def _library_share(model: Path, image: Path) -> float:
    """Of the time, inside onnxruntime and OpenCV. A profiler would slow the rest, and only that."""
    frame, scorer, inside = displayable(read_image(image)), Scorer(model, "cpu"), []

    def clocked(function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object, **options: object) -> object:
            start = time.perf_counter()
            result = function(*arguments, **options)
            inside.append(time.perf_counter() - start)
            return result

        return call

    opencv = {name: clocked(each) for name, each in vars(cv2).items() if inspect.isbuiltin(each)}
    session = onnxruntime.InferenceSession
    with patch.multiple(cv2, **opencv), patch.object(session, "run", clocked(session.run)):
        total_s = timeit.timeit(lambda: scorer.score(frame).heatmap, number=1000)
    return sum(inside) / total_s


def _their_latency(python: str, graph: Path, engine: str, image: Path) -> list[float]:
    return list(json.loads(peer(python, "latency", graph, engine, image)))


def _operations(graph: Path) -> int:
    """Multiply-adds in the convolutions and matrix products of a graph with fixed shapes."""
    with tempfile.TemporaryDirectory() as folder:  # shapes are known once constants are folded
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = folded = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        model = onnx.shape_inference.infer_shapes(onnx.load(folded), data_prop=True).graph
    sizes = {
        v.name: [d.dim_value for d in v.type.tensor_type.shape.dim]
        for v in [*model.value_info, *model.output]
    }
    sizes |= {weight.name: list(weight.dims) for weight in model.initializer}
    per_output = {"Conv": lambda w: np.prod(w[1:]), "MatMul": lambda w: w[0]}
    return sum(
        int(np.prod(sizes[node.output[0]]) * per_output[node.op_type](sizes[node.input[1]]))
        for node in model.node
        if node.op_type in per_output
    )


def _floor_ms(model: Path) -> tuple[float, float]:
    """Counted multiply-adds in millions, and their time at this machine's matrix-product rate."""
    scorer, square = Scorer(model), np.ones((1500, 1500), np.float32)
    design, n = scorer.design, scorer.design.latent_size
    m, width = scorer.manifest.density.k + n, scorer.manifest.training["width"]
    passes = 2 * len(design.inspected) + design.scoring.shortlist * (n + 1)
    count = _operations(model / "features.onnx") + passes * width * (m + width + n)
    best_s = min(timeit.repeat(lambda: square @ square, number=1, repeat=10))
    return count / 1e6, 1e3 * count * best_s / len(square) ** 3


def _megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path])) / 1e6


@click.command(help=__doc__)
@click.argument("good", type=FOLDER)
@click.argument("image", type=FOLDER)
@peers_option
@runs_option
def main(good: Path, image: Path, peers: str, runs: Path) -> None:
    (folder := runs / "speed" / "good").mkdir(parents=True, exist_ok=True)
    for path in find_images(good)[:200]:
        (folder / path.name).write_bytes(path.read_bytes())
    models = {name: folder.with_name(name) for name in ("fast", "accurate")}
    graphs = {
        name: folder.with_name(f"{name}.onnx") for name in ("patchcore", "padim", "efficientad")
    }
    fits = {
        name: partial(fit_seconds, folder, path, "--preset", name) for name, path in models.items()
    }
    fits |= {
        name: partial(peer, peers, "export", name, folder, path) for name, path in graphs.items()
    }
    fit_s = {
        name: float(cached(folder.with_name(f"{name}.json"), fit)) for name, fit in fits.items()
    }
    jobs: dict[tuple[str, str], Callable[[], list[float]]] = {
        **{(name, "gpnd"): partial(_our_latency, path, image) for name, path in models.items()},
        **{
            (name, engine): partial(_their_latency, peers, path, engine, image)
            for name, path in graphs.items()
            for engine in _ENGINES
        },
    }
    times: dict[tuple[str, str], list[float]] = {key: [] for key in jobs}
    for _ in range(_ROUNDS):
        for key, job in jobs.items():
            times[key] += job()
    ours = float(np.median(times["fast", "gpnd"]))
    print_table(
        ["model", "engine", "p50 ms", "p99 ms", "to fast", "fit s", "MB"],
        [
            [name, engine, *(f"{value:.1f}" for value in (*ms, ms[0] / ours, fit_s[name], size))]
            for (name, engine), each in times.items()
            if each
            for ms, size in [(np.percentile(each, [50, 99]), _megabytes((models | graphs)[name]))]
        ],
    )
    start = (SCRIPTS / "gpnd-runtime", "score", "--model", models["fast"], image)
    their_start = (peers, PEERS, "first_verdict", graphs["patchcore"], image)
    first = [min(seconds(*command) for _ in range(2)) for command in (start, their_start)]
    print("process start to first verdict: ours {:.2f} s, anomalib {:.2f} s".format(*first))
    print(f"inside onnxruntime and OpenCV: {_library_share(models['fast'], image):.0%}")
    print("floor: {:.0f} million multiply-adds, {:.1f} ms".format(*_floor_ms(models["fast"])))


if __name__ == "__main__":
    main()
