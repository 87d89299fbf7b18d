"""Setting γ on a site's frames, and taking it back."""

from runtime import Scorer
from runtime.threshold import Calibration, Reference, Threshold

from .assessment import Assessment
from .errors import CalibrationError
from .guards import Finding, check_gates, doubts, independent
from .methods import FalseReject, Method
from .scored import Frames, Scored, score_labelled, scores_of


def calibrate(
    scorer: Scorer,
    good: Frames | None = None,
    defective: Frames | None = None,
    *,
    method: Method | None = None,
    count_near_copies: bool = False,
    dry_run: bool = False,
) -> Assessment:
    """Choose γ and, unless `dry_run`, store it in the scorer's model. Earlier values are kept."""
    method = method or FalseReject()
    scored = score_labelled(scorer, good, defective)
    kept, bad, left_out = independent(scorer, *scored, count_near_copies)
    try:
        method.check(len(kept), len(bad))
    except CalibrationError as error:
        raise CalibrationError("; ".join([str(error), *(f.message for f in left_out)])) from None
    scores = scores_of(kept), scores_of(bad)
    choice = method.choose(*scores)
    check_gates(scorer, kept, choice.gamma)
    threshold = Threshold(
        gamma=choice.gamma,
        method=method.name,
        false_reject=choice.false_reject,
        confidence=choice.confidence,
        good_count=len(kept),
        defective_count=len(bad),
        reference=_reference(kept) if kept else scorer.threshold.reference,
    )
    notes = [Finding(choice.note)] if choice.note else []
    assessment = Assessment(
        "Calibration (dry run)" if dry_run else "Calibration",
        *(scorer.model_id, threshold, kept, bad, *method.rates(*scores)),
        findings=notes + left_out + doubts(scorer, kept, bad),
        cross_validated=method.steered_by,
    )
    if not dry_run:
        stored = Calibration.read(scorer.folder, scorer.model_id)
        _store(scorer, threshold, (*stored.history, stored.current))
    return assessment


def roll_back(scorer: Scorer, *, dry_run: bool = False) -> Threshold:
    """Return to the γ before the current one. Each call goes one further back."""
    stored = Calibration.read(scorer.folder, scorer.model_id)
    if not stored.history:
        raise CalibrationError("there is no earlier gamma to roll back to")
    if not dry_run:
        _store(scorer, stored.history[-1], stored.history[:-1], stored.current)
    return stored.history[-1]


def _store(
    scorer: Scorer, current: Threshold, history: tuple[Threshold, ...], *withdrawn: Threshold
) -> None:
    stored = Calibration.read(scorer.folder, scorer.model_id)
    update = {"current": current, "history": history, "withdrawn": stored.withdrawn + withdrawn}
    stored.model_copy(update=update).write(scorer.folder)
    scorer.reload_calibration()


def _reference(good: list[Scored]) -> Reference:
    results = [frame.result for frame in good]
    return Reference(
        log_density=tuple(result.log_density for result in results),
        brightness=tuple(r.brightness for r in results if r.brightness is not None),
        sharpness=tuple(r.sharpness for r in results if r.sharpness is not None),
    )
