"""A model and the machine that runs it, in plain values."""

from typing import Any

import onnxruntime

from .scorer import Scorer


def describe(scorer: Scorer) -> dict[str, Any]:
    design = scorer.design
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
        "parts": [design.sample_part, *(part.name for part in scorer.manifest.parts)],
        **design.preprocessing.model_dump(mode="json", include={"white_level", "aspect_range"}),
        **scorer.threshold.model_dump(mode="json", exclude={"reference"}),
    }
