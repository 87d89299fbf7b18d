"""Time from frame to verdict, stage by stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from time import perf_counter

import cv2
import numpy as np

from ...errors import FrameError
from ...frames import Frame
from ...scorer import Scorer

_WARM_UP = 5


@dataclass(frozen=True)
class Timing:
    p50_ms: float
    p99_ms: float
    max_ms: float


def stand_in_frame(scorer: Scorer, pixels: int = 1024 * 1024) -> Frame:
    """Noise in the shape that the model expects. A frame's content does not change its cost."""
    preprocessing = scorer.design.preprocessing
    if preprocessing.input == "row":
        return [c.categories[0] if c.categories else c.mean for c in preprocessing.columns]
    aspect = float(np.mean(preprocessing.aspect_range or 1))
    size = round((pixels * aspect) ** 0.5), round((pixels / aspect) ** 0.5)
    gates = scorer.design.gates
    level = 255 * (gates.min_brightness + gates.max_brightness) / 2
    # At the working size, or shrinking would average it to a blank that the gates refuse.
    noise = np.random.default_rng(0).normal(level, 40, (*preprocessing.shape[:2], 3))
    working = noise.clip(0, 255).astype(np.uint8)
    return cv2.resize(working, size, interpolation=cv2.INTER_NEAREST)


def time_stages(scorer: Scorer, frames: Sequence[Frame], runs: int) -> dict[str, Timing]:
    """`total` is measured around `Scorer.score`; the heat map, made on request, comes after it."""
    if not frames:
        raise FrameError("there are no frames to time")
    laps = []
    for frame in islice(cycle(frames), _WARM_UP + runs):
        start = perf_counter()
        result = scorer.score(frame)
        scored = perf_counter()
        lap = result.stages_ms | {"total": 1e3 * (scored - start)}
        if result.heatmap is not None:
            lap["heat map"] = 1e3 * (perf_counter() - scored)
        laps.append(lap)
    return {
        stage: Timing(*np.percentile([lap[stage] for lap in laps[_WARM_UP:]], [50, 99, 100]))
        for stage in laps[0]
    }
