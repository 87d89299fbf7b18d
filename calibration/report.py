"""One self-contained HTML report. It holds no script and loads nothing."""

import base64
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from runtime.explain.text import printable
from runtime.inputs.decoding import encode_image
from runtime.model.atomic import write_atomic

from .assessment import MEASURE_NAMES, Assessment
from .methods import error_rates
from .sample.scored import Scored, scores_of
from .statistics.metrics import Sweep

_BINS, _GALLERY, _PICTURE_PX = 36, 6, 360


def write_report(assessment: Assessment, path: Path) -> None:
    good, defective = scores_of(assessment.good), scores_of(assessment.defective)
    gamma = assessment.gamma
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["printable"] = printable
    template = environment.from_string(
        files("calibration").joinpath("report.html").read_text("utf-8")
    )
    worst_good = [_card(assessment.good[i], gamma) for i in np.argsort(good)[:_GALLERY]]
    least_suspicious = [
        _card(assessment.defective[i], gamma) for i in np.argsort(-defective)[:_GALLERY]
    ]
    page = template.render(
        a=assessment,
        names=MEASURE_NAMES,
        counts=error_rates(good, defective, gamma),
        histogram=_histogram(assessment),
        curve=_curve(Sweep.of(good, defective)) if len(good) and len(defective) else None,
        galleries={
            "The lowest-scoring good parts": worst_good,
            "The least suspicious defective parts": least_suspicious,
        },
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, page.encode())


def _histogram(assessment: Assessment) -> dict[str, Any]:
    """Bar heights and γ's place, as shares of the plot."""
    sets = {"good": scores_of(assessment.good), "defective": scores_of(assessment.defective)}
    edges = np.histogram_bin_edges(np.concatenate([*sets.values(), [assessment.gamma]]), _BINS)
    counts = {name: np.histogram(scores, edges)[0] for name, scores in sets.items()}
    tallest = max(1, *(int(each.max()) for each in counts.values()))
    return {
        "bars": {name: (each / tallest).tolist() for name, each in counts.items()},
        "tallest": tallest,
        "gamma": (assessment.gamma - edges[0]) / (edges[-1] - edges[0]),
        "ticks": np.linspace(edges[0], edges[-1], 5).tolist(),
    }


def _curve(sweep: Sweep) -> list[tuple[float, float]]:
    points = np.stack([sweep.false_reject_rate, sweep.miss_rate], axis=1).round(3).tolist()
    return list(dict.fromkeys(map(tuple, points)))


def _card(frame: Scored, gamma: float) -> dict[str, Any]:
    result, picture = frame.result.at_gamma(gamma), None
    if frame.path:
        overlay = encode_image(result.overlay(frame.path, max_side=_PICTURE_PX), ".jpg")
        picture = base64.b64encode(overlay).decode()
    name = f"{frame.kind}/{frame.path.name}" if frame.path else Path(frame.source).name
    return {"name": name, "result": result, "picture": picture}
