"""The labelled frames that count towards a rate, and a word on each that does not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from runtime import Scorer
from runtime.arrays import Floats
from runtime.inputs.copies import distinct, originals
from runtime.model.calibration import Fingerprint, SetBy, Teaching, Threshold
from runtime.scoring.lessons import TAUGHT

from ..errors import CalibrationError
from .findings import Finding, naming
from .nesting import apart
from .scored import Frames, Scored, score_photos, scores_of
from .sketches import Known


@dataclass
class Sample:
    good: list[Scored]
    defective: list[Scored]
    findings: list[Finding] = field(default_factory=list)

    @classmethod
    def of(
        cls, scorer: Scorer, good: Frames | None, defective: Frames | None, count_near_copies: bool
    ) -> "Sample":
        """Photos only, each once, and of the good ones only those that are new to the model."""
        good, defective = apart(scorer, good, defective)
        sound, overlays = score_photos(scorer, good)
        bad, more_overlays = score_photos(scorer, defective)
        sample = cls(sound, bad)
        good_files = {frame.path.resolve() for frame in sound if frame.path}
        twice = (frame for frame in bad if frame.path and frame.path.resolve() in good_files)
        sample._leave_out("defective ones, since the same files are given as good", twice)
        why = "left out {} overlays, known by their names or their marks"
        sample.findings += naming(why, overlays + more_overlays)
        seen = scorer.manifest.read_seen(scorer.folder)
        sample._leave_out("used in training", (f for f in sound if f.digest in seen))
        repeated = copies(sample.good, exact=count_near_copies)
        repeated += copies(sample.defective, exact=count_near_copies)
        sample._leave_out("duplicates and near copies", repeated)
        sample._allow_for(scorer.calibration.taught, count_near_copies)
        if count_near_copies:
            why = "near copies were counted as different parts, on request"
            sample.findings.append(Finding(why))
        return sample

    @property
    def scores(self) -> tuple[Floats, Floats]:
        return scores_of(self.good), scores_of(self.defective)

    def judge_by(self, threshold: Threshold) -> None:
        """The frames were scored under an earlier threshold, whose verdicts no longer hold."""

        def judged(frame: Scored) -> Scored:
            result = frame.result.at_gamma(threshold.gamma)
            return replace(frame, result=replace(result, review_gamma=threshold.review_gamma))

        self.good, self.defective = list(map(judged, self.good)), list(map(judged, self.defective))

    def leave_out_setters(self, set_by: SetBy | None, count_near_copies: bool) -> None:
        """γ was fitted to the frames that set it, so it does better on them than on new ones."""
        if set_by is None:
            why = (
                "the frames that set this gamma were not recorded: if these are among them, the "
                "rates flatter; calibrate again to have them recognised"
            )
            self.findings.append(Finding(why))
            return
        good = Known(set_by.good, exact=count_near_copies)
        defective = Known(set_by.defective, exact=count_near_copies)
        setters = [frame for frame in self.good if frame.fingerprint in good]
        setters += [frame for frame in self.defective if frame.fingerprint in defective]
        self._leave_out("that set gamma, or copies of them", setters)

    def leave_out_taught(self, photos: Sequence[Fingerprint], count_near_copies: bool) -> None:
        known = Known(photos, exact=count_near_copies)
        taught = (f for f in self.good + self.defective if photos and f.fingerprint in known)
        self._leave_out("that are photos of lessons, or copies of them", taught)

    def _allow_for(self, taught: Teaching, count_near_copies: bool) -> None:
        """A photo that lessons were fitted against counts as it scores without that favour."""
        self.leave_out_taught(taught.photos, count_near_copies)
        self.good = [_lowered(each, taught.optimism.get(each.digest, 0)) for each in self.good]

    def too_small(self, need: str) -> CalibrationError:
        return CalibrationError("; ".join([need, *(each.message for each in self.findings)]))

    def _leave_out(self, why: str, frames: Iterable[Scored]) -> None:
        gone = dict.fromkeys(frames)
        self.findings += naming(f"left out {{}} {why}", [frame.source for frame in gone])
        self.good = [frame for frame in self.good if frame not in gone]
        self.defective = [frame for frame in self.defective if frame not in gone]


def _lowered(frame: Scored, nats: float) -> Scored:
    if not nats:
        return frame
    result = frame.result
    part = TAUGHT if TAUGHT in result.parts else next(iter(result.parts))
    result = replace(
        result,
        log_density=result.log_density - nats,
        terms=result.terms._replace(latent=result.terms.latent - nats),
        parts=result.parts | {part: result.parts[part] - nats},
    )
    return replace(frame, result=result)


def copies(frames: Sequence[Scored], exact: bool) -> list[Scored]:
    thumbnails = [frame.thumbnail for frame in frames if frame.thumbnail is not None]
    if not thumbnails:  # equal rows are ordinary in a table
        return []
    first = set(distinct([f.digest for f in frames]) if exact else originals(thumbnails))
    return [frame for index, frame in enumerate(frames) if index not in first]
