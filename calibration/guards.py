"""Guards against a γ whose stated rate would be false."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runtime import FrameError, Scorer
from runtime.fingerprints import distinct, originals
from runtime.threshold import Calibration

from .errors import CalibrationError
from .outliers import FAR, deviations_below, spread
from .scored import Scored, scores_of

_SHIFTED = 3  # robust deviations between the site's median and the training one


@dataclass(frozen=True)
class Finding:
    message: str
    sources: tuple[str, ...] = ()

    def __str__(self) -> str:
        more = f" and {len(self.sources) - 10} more" if len(self.sources) > 10 else ""
        return (
            f"{self.message}: {', '.join(self.sources[:10])}{more}"
            if self.sources
            else self.message
        )


def _finding(message: str, frames: Sequence[Scored]) -> list[Finding]:
    sources = tuple(frame.source for frame in frames)
    return [Finding(message.format(len(frames)), sources)] if frames else []


def _split_seen(scorer: Scorer, frames: Sequence[Scored]) -> tuple[list[Scored], list[Scored]]:
    seen = scorer.manifest.read_seen(scorer.folder)
    return [f for f in frames if f.digest not in seen], [f for f in frames if f.digest in seen]


def independent(
    scorer: Scorer, good: Sequence[Scored], defective: Sequence[Scored], near_copies: bool
) -> tuple[list[Scored], list[Scored], list[Finding]]:
    """The frames that count: each only once, and of the good ones only those new to the model."""
    new, trained = _split_seen(scorer, good)
    (kept, copies), (bad, bad_copies) = (_once(each, near_copies) for each in (new, defective))
    findings = _finding("left out {} used in training", trained)
    findings += _finding("left out {} duplicates and near copies", copies + bad_copies)
    if near_copies:
        findings.append(Finding("near copies were counted as different parts, on request"))
    return kept, bad, findings


def _once(frames: Sequence[Scored], near_copies: bool) -> tuple[list[Scored], list[Scored]]:
    """The originals, and the copies."""
    thumbnails = [frame.thumbnail for frame in frames if frame.thumbnail is not None]
    if not thumbnails:  # equal rows are ordinary in a table
        return list(frames), []
    first = set(distinct([f.digest for f in frames]) if near_copies else originals(thumbnails))
    return [frames[i] for i in sorted(first)], [f for i, f in enumerate(frames) if i not in first]


def check_gates(scorer: Scorer, good: Sequence[Scored], gamma: float) -> None:
    """A frame that the new γ passes and the gates refuse would be an error on the line."""
    for result in (frame.result for frame in good):
        try:
            passes = result.log_density >= gamma
            scorer.design.gates.check(result.brightness, result.sharpness, passes=passes)
        except FrameError as error:
            cure = "remove it or, if the site's frames are like this, retrain on them"
            raise CalibrationError(f"{result.source}: {error}; {cure}") from None


def flattering(scorer: Scorer, good: Sequence[Scored]) -> list[Finding]:
    trained = _split_seen(scorer, good)[1]
    return _finding("{} good frames were used in training, which flatters the result", trained)


def doubts(scorer: Scorer, good: Sequence[Scored], defective: Sequence[Scored]) -> list[Finding]:
    """What a person should look at. None of it is left out."""
    bad = {frame.digest for frame in defective}
    findings = _finding("{} are both good and defective", [f for f in good if f.digest in bad])
    if len(good) >= 5:
        below = deviations_below(scores_of(good))
        far = [good[index] for index in np.argsort(-below) if below[index] >= FAR]
        findings += _finding(
            "{} good frames score far below the rest; check that they are good", far
        )
        findings += _shift(scorer, good)
    return findings


def _shift(scorer: Scorer, good: Sequence[Scored]) -> list[Finding]:
    calibration = Calibration.read(scorer.folder, scorer.model_id)
    trained = np.array((*calibration.history, calibration.current)[0].reference.log_density)
    if len(trained) < 2:
        return []
    scores = scores_of(good)
    width = spread(trained) if len(trained) >= 10 else max(spread(trained), spread(scores))
    if (distance := (np.median(trained) - np.median(scores)) / width) < _SHIFTED:
        return []
    return [
        Finding(
            f"the good frames as a whole score {distance:.1f} deviations below the training ones: "
            "a lower gamma hides defects, so retraining on this site's frames is the better cure"
        )
    ]
