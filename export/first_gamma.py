"""The provisional γ, from the held-out frames alone."""

import logging
from collections.abc import Sequence

import numpy as np

from calibration.sample.sketches import fingerprint
from calibration.statistics.default_rule import DefaultGamma
from runtime.arrays import Floats
from runtime.frames import Prepared
from runtime.inputs.copies import thumbnail
from runtime.inputs.quality import measure_quality
from runtime.model.calibration import Reference, SetBy, Threshold
from runtime.scoring.kinds import ImageDesign
from runtime.scoring.outliers import deviations_below
from training.checkpoint import Checkpoint

_LISTED = 5

log = logging.getLogger("gpnd")


def provisional_threshold(held_out: Floats, fit: Floats, independent: bool) -> Threshold:
    """By the default rule. The scores of the `fit` frames only steady the spread."""
    rule = DefaultGamma.of(held_out, fit)
    promise = f"support {rule.rate_in_words}"
    if not independent:
        promise = "nearly copy the training frames, so they support no false-reject rate"
    log.info(
        "provisional gamma %.2f: %d held-out frames (%d screened out as suspicious) %s",
        *(rule.gamma, rule.count, rule.screened, promise),
    )
    return Threshold(
        gamma=rule.gamma,
        method="held-out",
        provisional=True,
        false_reject=rule.false_reject if independent else None,
        good_count=rule.count - rule.screened,
        reference=Reference(log_density=held_out.tolist()),
    )


def with_quality(threshold: Threshold, run: Checkpoint) -> Threshold:
    """Adds the held-out images' fingerprints, and the brightness and sharpness that show drift."""
    if not isinstance(run.design, ImageDesign):
        return threshold
    images = run.held_out.values.numpy()
    brightness, sharpness = zip(*map(measure_quality, images), strict=True)
    good = (fingerprint(Prepared("", image).digest, thumbnail(image)) for image in images)
    reference = Reference(
        log_density=threshold.reference.log_density,
        brightness=brightness,
        sharpness=sharpness,
        set_by=SetBy(good=tuple(good)),
    )
    return threshold.model_copy(update={"reference": reference})


def most_suspicious(sources: Sequence[str], scores: Floats) -> list[tuple[str, float]]:
    """The lowest scores, each with its distance below the median in robust deviations."""
    deviations = deviations_below(scores)
    return [(sources[i], float(deviations[i])) for i in np.argsort(scores)[:_LISTED]]
