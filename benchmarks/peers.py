"""anomalib's models, for an environment of their own (benchmarks/peers.txt). Imports no gpnd."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

SIDE = 256
_MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)


def network_input(frame: np.ndarray) -> np.ndarray:
    """Resized with anti-aliasing and normalised, as anomalib's default pre-processor does."""
    small = cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return (cv2.dnn.blobFromImage(small, 1 / 255, swapRB=True) - _MEAN) / _DEVIATION


def _forward(model: Any, path: Path) -> Any:
    import torch

    with torch.no_grad():
        return model(torch.from_numpy(network_input(cv2.imread(str(path)))))


def untrained(name: str) -> Any:
    import torch
    from anomalib.models.image.anomaly_dino.torch_model import AnomalyDINOModel
    from anomalib.models.image.efficient_ad.torch_model import EfficientAdModel
    from anomalib.models.image.padim.torch_model import PadimModel
    from anomalib.models.image.patchcore.torch_model import PatchcoreModel

    torch.manual_seed(0)
    np.random.seed(0)
    if name == "patchcore":
        return PatchcoreModel(["layer2", "layer3"])
    models = {"padim": PadimModel, "anomalydino": AnomalyDINOModel, "efficientad": EfficientAdModel}
    return models[name]()


def fitted(model: Any, name: str, images: list[Path]) -> Any:
    """EfficientAD stays untrained: it is only timed, and its cost does not depend on weights."""
    if name != "efficientad":
        for path in images:
            _forward(model.train(), path)
        model.subsample_embedding(0.01) if name == "patchcore" else model.fit()
    return model.eval()


def _update_distances(self: Any, cluster_center: Any) -> None:
    """The coreset's squared distances by one product. anomalib copies all features each time."""
    if self.min_distances is None:
        self.squares = self.features.square().sum(dim=1)
        self.min_distances = self.squares.new_full((len(self.squares), 1), np.inf)
    products = self.features @ self.features[cluster_center]
    distances = self.squares - 2 * products + self.squares[cluster_center]
    self.min_distances = self.min_distances.minimum(distances[:, None])


def accuracy(name: str, folder: str, out: str) -> None:
    """Scores (higher is worse) and maps of every test image of an MVTec-style folder."""
    from anomalib.models.components.sampling import KCenterGreedy

    KCenterGreedy.update_distances = _update_distances  # here only: timed fits are anomalib's own
    model = fitted(untrained(name), name, sorted(Path(folder).glob("train/good/*")))
    files = sorted(Path(folder).glob("test/*/*"))
    results = [_forward(model, path) for path in files]
    np.savez(
        out,
        files=[path.relative_to(folder).as_posix() for path in files],
        scores=[float(result.pred_score) for result in results],
        maps=np.stack([result.anomaly_map.numpy().reshape(SIDE, SIDE) for result in results]),
    )


def export(name: str, folder: str, out: str) -> None:
    """Fit on a folder of good images, print the seconds that the fit alone took, and export."""
    import torch

    model, start = untrained(name), time.perf_counter()
    fitted(model, name, sorted(Path(folder).iterdir()))
    print(json.dumps(time.perf_counter() - start))

    class Outputs(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            result = self.model(image)
            return result.pred_score, result.anomaly_map

    names = {"input_names": ["input"], "output_names": ["pred_score", "anomaly_map"]}
    torch.onnx.export(Outputs().eval(), (torch.rand(1, 3, SIDE, SIDE),), out, dynamo=False, **names)


def _engine(graph: str, engine: str) -> Callable[[np.ndarray], Any] | None:
    if engine == "onnxruntime":
        import onnxruntime

        session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        return lambda image: session.run(None, {"input": image})
    import openvino

    core, precision = openvino.Core(), engine.removeprefix("openvino-")
    if precision == "bf16" and "BF16" not in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        return None
    hints = {"INFERENCE_PRECISION_HINT": precision, "PERFORMANCE_HINT": "LATENCY"}
    compiled = core.compile_model(graph, "CPU", hints)
    return lambda image: compiled(image).to_tuple()


def laps_ms(work: Callable[[], object]) -> list[float]:
    """The times of a second's calls, after a second's warm-up. It times us and the peers alike."""
    for _ in ("warm-up", "measurement"):
        marks = [time.perf_counter()]
        while len(marks) < 3 or marks[-1] < marks[0] + 1:
            work()
            marks.append(time.perf_counter())
    return (1e3 * np.diff(marks)).tolist()


def latency(graph: str, engine: str, image: str) -> None:
    """Milliseconds from decoded frame to score and frame-sized map; none if the CPU cannot."""
    frame, run = cv2.imread(image), _engine(graph, engine)

    def work() -> None:
        cv2.resize(run(network_input(frame))[1][0, 0], frame.shape[1::-1])

    print(json.dumps(laps_ms(work) if run else []))


def first_verdict(graph: str, image: str) -> None:
    """Through anomalib's own inferencer."""
    from anomalib.deploy import OpenVINOInferencer

    frame, path = cv2.imread(image), Path(graph).absolute()
    os.chdir(path.parent)  # the inferencer caches the compiled model in the working folder
    # Not its `predict`, which fails where OpenVINO gives an output more than one name.
    print(OpenVINOInferencer(path, device="CPU").model(network_input(frame))[0])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
