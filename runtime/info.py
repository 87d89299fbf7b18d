"""A model and the machine that runs it, in plain values."""

from typing import Any

import onnxruntime

from .scorer import Scorer
from .scoring.lessons import TAUGHT


def describe(scorer: Scorer) -> dict[str, Any]:
    design, taught = scorer.design, scorer.calibration.taught
    further = [part.name for part in scorer.manifest.parts] + [TAUGHT] * bool(taught.defective)
    return {
        "model": str(scorer.folder),
        "model_id": scorer.model_id,
        "format": scorer.manifest.format,
        "kind": design.kind,
        "provider": scorer.provider,
        "onnxruntime": onnxruntime.__version__,
        "working_shape": list(design.preprocessing.shape),
        "samples_per_frame": len(design.inspected),
        "sample_size": scorer.manifest.density.k + design.latent_size,
        "latent_size": design.latent_size,
        "parts": [design.sample_part, *further],
        **design.preprocessing.model_dump(mode="json", include={"white_level", "aspect_range"}),
        **scorer.threshold.model_dump(mode="json", exclude={"reference", "teaching"}),
        "lessons": taught.listed,
    }
