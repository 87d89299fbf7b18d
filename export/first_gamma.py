"""The provisional γ, from the held-out frames alone."""

import logging
from collections.abc import Sequence

import numpy as np

from calibration.conformal import DEFAULT_RATE, rank_for
from calibration.outliers import FAR, deviations_below
from runtime.arrays import Floats
from runtime.gates import measure_quality
from runtime.threshold import Reference, Threshold
from training.checkpoint import Checkpoint

_LISTED = 5
_FAINT_STRAYS, _HIGHEST_RATE = 2, 0.05

log = logging.getLogger("gpnd")


def provisional_threshold(held_out: Floats, fit: Floats, independent: bool) -> Threshold:
    """One defective frame among the held-out ones would become γ, so far ones are screened out,
    and γ stays above two more where that costs no more than 5%.

    The stated rate counts all these as false rejects: they may be good, and γ rejects them.
    """
    kept = np.sort(held_out[deviations_below(held_out, fit) < FAR])
    robust = min(_FAINT_STRAYS + 1, rank_for(len(kept), _HIGHEST_RATE))
    screened, rank = len(held_out) - len(kept), max(1, robust, rank_for(len(kept), DEFAULT_RATE))
    rate = (screened + rank) / (len(held_out) + 1)
    promise = f"support a false-reject rate of {rate:.1%}"
    if not independent:
        promise = "nearly copy the training frames, so they support no false-reject rate"
    log.info(
        "provisional gamma %.2f: %d held-out frames (%d screened out as suspicious) %s",
        *(kept[rank - 1], len(held_out), screened, promise),
    )
    return Threshold(
        gamma=kept[rank - 1],
        method="held-out",
        provisional=True,
        false_reject=rate if independent else None,
        good_count=len(kept),
        reference=Reference(log_density=held_out.tolist()),
    )


def with_quality(threshold: Threshold, run: Checkpoint) -> Threshold:
    """Adds the held-out images' brightness and sharpness, against which drift is measured."""
    if run.design.preprocessing.input == "row":
        return threshold
    brightness, sharpness = zip(*map(measure_quality, run.held_out.values.numpy()), strict=True)
    scores = threshold.reference.log_density
    reference = Reference(log_density=scores, brightness=brightness, sharpness=sharpness)
    return threshold.model_copy(update={"reference": reference})


def most_suspicious(sources: Sequence[str], scores: Floats) -> list[tuple[str, float]]:
    """The lowest scores, each with its distance below the median in robust deviations."""
    deviations = deviations_below(scores)
    return [(sources[i], float(deviations[i])) for i in np.argsort(scores)[:_LISTED]]
