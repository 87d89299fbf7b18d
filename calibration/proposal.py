"""A new γ, with or without new lessons, before it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from runtime import Scorer
from runtime.inputs.decoding import read_image
from runtime.line.health.place import place_of
from runtime.line.health.pose import thumbnail
from runtime.model.calibration import Reference, SetBy, Threshold

from .assessment import Assessment
from .errors import CalibrationError
from .methods import Choice, Method
from .review import band_in_words
from .sample.counting import Sample
from .sample.findings import Finding
from .sample.guards import check_gates, doubts
from .sample.refusals import resting_on_outliers
from .teaching.preview import Preview, TaughtAssessment
from .teaching.session import Request

_PLACE_PHOTOS = 40  # at most, since each is read once more


@dataclass(frozen=True)
class Proposal:
    scorer: Scorer  # under the lessons that go with this γ
    method: Method
    sample: Sample
    choice: Choice
    objections: tuple[Finding, ...]
    preview: Preview | None = None

    def threshold(self, earlier: Reference) -> Threshold:
        """With no good frames, it keeps the `earlier` ones' values."""
        sample, steered_by = self.sample, self.method.steered_by
        good = sample.good if "false_rejects" in steered_by else []
        defective = sample.defective if "misses" in steered_by else []
        set_by = SetBy(
            good=tuple(frame.fingerprint for frame in good),
            defective=tuple(frame.fingerprint for frame in defective),
        )
        reference = _reference(sample) if sample.good else earlier
        return Threshold(
            gamma=self.choice.gamma,
            method=self.method.name,
            false_reject=self.choice.false_reject,
            miss_rate=self.choice.miss_rate,
            confidence=self.choice.confidence,
            good_count=len(sample.good),
            defective_count=len(sample.defective),
            teaching=self.scorer.threshold.teaching,
            reference=reference.model_copy(update={"set_by": set_by}),
        )

    def assessment(
        self, title: str, threshold: Threshold, forced: Sequence[Finding], given: tuple[Path, ...]
    ) -> Assessment:
        sample = self.sample
        sample.judge_by(threshold)
        findings = [Finding(self.choice.note)] if self.choice.note else []
        findings += band_in_words(threshold, sample.defective)
        findings += [Finding(f"forced: {each.message}", each.sources) for each in forced]
        findings += sample.findings + doubts(self.scorer, sample.good, sample.defective)
        return (partial(TaughtAssessment, preview=self.preview) if self.preview else Assessment)(
            title,
            self.scorer.model_id,
            threshold,
            sample.good,
            sample.defective,
            *self.method.rates(*sample.scores),
            findings=findings,
            cross_validated=self.method.steered_by,
            given=given,
            taught=self.scorer.calibration.taught,
        )


def plain(scorer: Scorer, method: Method, sample: Sample) -> Proposal:
    choice = _choose(method, sample)
    check_gates(scorer, sample.good, choice.gamma)
    objections = resting_on_outliers(method, choice.gamma, sample.good, sample.defective)
    return Proposal(scorer, method, sample, choice, tuple(objections))


def taught(method: Method, request: Request) -> Proposal:
    if not (request.good.new or request.defective.new):
        return plain(request.shelf.scorer, method, request.sample)
    untaught, session = _choose(method, request.sample), request.learn()
    proposal = plain(session.scorer, method, session.sample)
    session.sample.findings += session.doubts(proposal.choice.gamma)
    preview = session.preview(untaught.gamma, proposal.choice.gamma)
    objections = (*session.objections(preview), *proposal.objections)
    return replace(proposal, objections=objections, preview=preview)


def _choose(method: Method, sample: Sample) -> Choice:
    try:
        method.check(len(sample.good), len(sample.defective))
    except CalibrationError as error:
        raise sample.too_small(str(error)) from None
    return method.choose(*sample.scores)


def _reference(sample: Sample) -> Reference:
    results = [frame.result for frame in sample.good]
    return Reference(
        log_density=tuple(result.log_density for result in results),
        brightness=tuple(r.brightness for r in results if r.brightness is not None),
        sharpness=tuple(r.sharpness for r in results if r.sharpness is not None),
        place=_place(sample),
    )


def _place(sample: Sample) -> tuple[float, ...] | None:
    """From the files, since a scored frame holds only the model's region."""
    files = [frame.path for frame in sample.good if frame.path and frame.thumbnail is not None]
    spread = files[:: 1 + len(files) // (_PLACE_PHOTOS + 1)]
    return place_of([thumbnail(read_image(file)) for file in spread])
