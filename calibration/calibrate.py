"""Setting γ on a site's frames, and taking it back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from filelock import SoftFileLock, Timeout

from runtime import Scorer
from runtime.model.calibration import Calibration, Reference, SetBy, Threshold

from .assessment import Assessment
from .errors import CalibrationError
from .methods import Choice, Default, Method
from .review import band_in_words, with_review
from .sample.counting import Sample
from .sample.findings import Finding
from .sample.guards import check_gates, doubts
from .sample.refusals import passing_known_defects, refuse, resting_on_outliers
from .sample.scored import Frames

_LOCK, _WAIT_S = ".calibration.lock", 60


def calibrate(
    scorer: Scorer,
    good: Frames | None = None,
    defective: Frames | None = None,
    *,
    method: Method | None = None,
    review: float | None = None,
    count_near_copies: bool = False,
    dry_run: bool = False,
    force: bool = False,
    announce: Callable[[Assessment], object] = lambda _: None,
) -> Assessment:
    """Choose γ and, unless `dry_run`, store it in the scorer's model. Earlier values are kept.

    `review` is the share of good parts for the review band: 0 for none, None to keep the last.
    A γ that would let defects through takes `force`. If `announce` raises, nothing is stored.
    """
    method = method or Default()
    sample = Sample.of(scorer, good, defective, count_near_copies)
    choice = _choose(method, sample)
    check_gates(scorer, sample.good, choice.gamma)
    with _locked(scorer, dry_run) as stored:
        objections = resting_on_outliers(method, choice.gamma, sample.good, sample.defective)
        objections += passing_known_defects(choice.gamma, stored.current.gamma, sample.defective)
        if not force:
            refuse(objections)
        threshold = _threshold(method, choice, sample, stored.current)
        threshold = with_review(threshold, stored.current.review if review is None else review)
        sample.judge_by(threshold)
        findings = [Finding(choice.note)] if choice.note else []
        findings += band_in_words(threshold, sample.defective)
        findings += [Finding(f"forced: {each.message}", each.sources) for each in objections]
        assessment = Assessment(
            "Calibration (dry run)" if dry_run else "Calibration",
            scorer.model_id,
            threshold,
            sample.good,
            sample.defective,
            *method.rates(*sample.scores),
            findings=findings + sample.findings + doubts(scorer, sample.good, sample.defective),
            cross_validated=method.steered_by,
        )
        announce(assessment)
        if not dry_run:
            _store(scorer, stored.followed_by(threshold))
    return assessment


def roll_back(
    scorer: Scorer,
    *,
    dry_run: bool = False,
    announce: Callable[[Threshold], object] = lambda _: None,
) -> Threshold:
    """Return to the γ before the current one. Each call goes one further back."""
    with _locked(scorer, dry_run) as stored:
        if not stored.history:
            raise CalibrationError("there is no earlier gamma to roll back to")
        announce(stored.history[-1])
        if not dry_run:
            _store(scorer, stored.rolled_back())
    return stored.history[-1]


@contextmanager
def _locked(scorer: Scorer, dry_run: bool) -> Iterator[Calibration]:
    """The stored calibration, which no one else changes until the block ends.

    A soft lock leaves no file behind, so calibration.json stays the only one that changes.
    """
    path = scorer.folder / _LOCK
    try:
        with nullcontext() if dry_run else SoftFileLock(path, timeout=_WAIT_S):
            yield Calibration.read(scorer.folder, scorer.model_id)
    except Timeout:
        raise CalibrationError(
            f"another calibration holds this model: try again or, if none runs, delete {path}"
        ) from None


def _store(scorer: Scorer, calibration: Calibration) -> None:
    calibration.write(scorer.folder)
    scorer.reload_calibration()


def _choose(method: Method, sample: Sample) -> Choice:
    try:
        method.check(len(sample.good), len(sample.defective))
    except CalibrationError as error:
        raise sample.too_small(str(error)) from None
    return method.choose(*sample.scores)


def _threshold(method: Method, choice: Choice, sample: Sample, current: Threshold) -> Threshold:
    good = sample.good if "false_rejects" in method.steered_by else []
    defective = sample.defective if "misses" in method.steered_by else []
    set_by = SetBy(
        good=tuple(frame.fingerprint for frame in good),
        defective=tuple(frame.fingerprint for frame in defective),
    )
    reference = _reference(sample) if sample.good else current.reference
    return Threshold(
        gamma=choice.gamma,
        method=method.name,
        false_reject=choice.false_reject,
        miss_rate=choice.miss_rate,
        confidence=choice.confidence,
        good_count=len(sample.good),
        defective_count=len(sample.defective),
        reference=reference.model_copy(update={"set_by": set_by}),
    )


def _reference(sample: Sample) -> Reference:
    results = [frame.result for frame in sample.good]
    return Reference(
        log_density=tuple(result.log_density for result in results),
        brightness=tuple(r.brightness for r in results if r.brightness is not None),
        sharpness=tuple(r.sharpness for r in results if r.sharpness is not None),
    )
