"""Setting γ on a site's frames, and taking it back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from filelock import SoftFileLock, Timeout

from runtime import Scorer
from runtime.model.calibration import Calibration, Threshold

from .assessment import Assessment
from .errors import CalibrationError
from .methods import Default, Method
from .proposal import plain, taught
from .review import with_review
from .sample.counting import Sample
from .sample.names import given_paths
from .sample.refusals import passing_known_defects, refuse
from .sample.scored import Frames
from .teaching.photos import Photos
from .teaching.session import Request

_LOCK, _WAIT_S = ".calibration.lock", 60


def calibrate(
    scorer: Scorer,
    good: Frames | None = None,
    defective: Frames | None = None,
    *,
    method: Method | None = None,
    review: float | None = None,
    teach_defective: Photos | None = None,
    teach_good: Photos | None = None,
    count_near_copies: bool = False,
    dry_run: bool = False,
    force: bool = False,
    announce: Callable[[Assessment], object] = lambda _: None,
) -> Assessment:
    """Choose γ and, unless `dry_run`, store it in the scorer's model. Earlier values are kept.

    `review` is the share of good parts for the review band: 0 for none, None to keep the last.
    The photos to teach add to the earlier lessons: folders or frames, also in a dict by kind.
    A γ or a lesson that would let defects through takes `force`.
    If `announce` raises, nothing is stored.
    """
    method = method or Default()
    start = scorer.under(Calibration.read(scorer.folder, scorer.model_id))
    if teach_defective is None and teach_good is None:
        proposal = plain(start, method, Sample.of(start, good, defective, count_near_copies))
    else:
        site = good, defective
        request = Request.read(start, site, teach_good, teach_defective, count_near_copies)
        proposal = taught(method, request)
    sample, gamma = proposal.sample, proposal.choice.gamma
    with _locked(scorer, dry_run) as stored:
        _check_lessons_unchanged(stored, start.calibration)
        freed = passing_known_defects(gamma, stored.current.gamma, sample.defective)
        objections = [*proposal.objections, *freed]
        if not force:
            refuse(objections)
        threshold = proposal.threshold(stored.current.reference)
        threshold = with_review(threshold, stored.current.review if review is None else review)
        title = "Calibration (dry run)" if dry_run else "Calibration"
        assessment = proposal.assessment(title, threshold, objections, given_paths(good, defective))
        announce(assessment)
        if not dry_run:
            stored = stored.model_copy(update={"teachings": proposal.scorer.calibration.teachings})
            _store(scorer, stored.followed_by(threshold))
    return assessment


def roll_back(
    scorer: Scorer,
    *,
    dry_run: bool = False,
    announce: Callable[[Threshold], object] = lambda _: None,
) -> Threshold:
    """Return to the γ and the lessons before the current ones. Each call goes one further back."""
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


def _check_lessons_unchanged(stored: Calibration, scored_by: Calibration) -> None:
    same = stored.current.teaching == scored_by.current.teaching
    if not (same and stored.teachings == scored_by.teachings):
        raise CalibrationError("another command changed the lessons meanwhile: calibrate again")


def _store(scorer: Scorer, calibration: Calibration) -> None:
    calibration.write(scorer.folder)
    scorer.reload_calibration()
