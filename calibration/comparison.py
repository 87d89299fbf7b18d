"""Two models, or two calibrations of one, on the same frames."""

import os
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from runtime import FrameError, Scorer
from runtime.frames import Frame, Row, source_of
from runtime.verdicts import Judgement

from .assessment import Assessment
from .errors import CalibrationError
from .evaluate import Masks, assess, new_frames
from .sample.counting import Sample
from .sample.findings import Finding
from .sample.names import given_paths
from .sample.scored import Frames, Scored, entries_of
from .wording import MEASURE_NAMES, RATE_NAMES, Table, aligned, number, share

_STRICTNESS = "pass", "review", "reject"


@dataclass(frozen=True)
class Change:
    """A frame to which the two models give different verdicts."""

    name: str
    source: str
    label: str  # good or defective
    old: Judgement
    new: Judgement
    old_log_density: float
    new_log_density: float

    @property
    def effect(self) -> str:
        stricter = _STRICTNESS.index(self.new) > _STRICTNESS.index(self.old)
        return "better" if stricter == (self.label == "defective") else "worse"


@dataclass(frozen=True)
class Comparison:
    new: Assessment
    old: Assessment
    new_folder: Path
    old_folder: Path

    def below(self, *folders: Path) -> Self:
        return replace(self, new=self.new.below(*folders), old=self.old.below(*folders))

    @cached_property
    def changes(self) -> list[Change]:
        """Those for the worse come first."""
        changes = (
            self._change(label, old, new)
            for label in ("defective", "good")
            for old, new in zip(self.old.frames[label], self.new.frames[label], strict=True)
            if self.old.verdict(old) != self.new.verdict(new)
        )
        return sorted(changes, key=lambda change: change.effect != "worse")

    def _change(self, label: str, old: Scored, new: Scored) -> Change:
        verdicts = self.old.verdict(old), self.new.verdict(new)
        scores = old.result.log_density, new.result.log_density
        return Change(self.new.names[label].name(new), new.source, label, *verdicts, *scores)

    @property
    def unit(self) -> str:
        return self.new.unit

    @property
    def tally(self) -> str:
        effects = Counter(change.effect for change in self.changes)
        return (
            f"{len(self.changes)} of {len(self.new.good + self.new.defective)} {self.unit} "
            f"changed verdict: {effects['better']} for the better, {effects['worse']} for the worse"
        )

    @property
    def findings(self) -> list[Finding]:
        """Each once, and with its model where the other has no such finding."""
        old, new = self.old.findings, self.new.findings
        sides = {"old": (old, new), "new": (new, old)}
        return [each for each in new if each in old] + [
            replace(each, message=f"{side} model: {each.message}")
            for side, (own, others) in sides.items()
            for each in own
            if each not in others
        ]

    def side_by_side(self, gamma: str) -> Table:
        """`gamma` heads its row."""
        old, new = _facts(self.old, self.old_folder), _facts(self.new, self.new_folder)
        keys = dict.fromkeys([*(old if self.old.has_band else new), *old, *new])
        rows = ([key or gamma, old.get(key, "none"), new.get(key, "none")] for key in keys)
        return [["", "old", "new"], *rows]

    def as_dict(self) -> dict[str, Any]:
        return {
            "old": {"model": str(self.old_folder)} | self.old.as_dict(),
            "new": {"model": str(self.new_folder)} | self.new.as_dict(),
            "changes": [asdict(change) | {"effect": change.effect} for change in self.changes],
        }

    def as_table(self) -> str:
        sides = {"old": self.old, "new": self.new}.items()
        breaches = [
            [f"ABOVE THE PROMISE ({side})", str(breach)]
            for side, each in sides
            for breach in each.breaches.values()
        ]
        rows = [[c.effect, c.label, c.old, c.new, c.name] for c in self.changes]
        changes = rows and [["change", "part", "old", "new", "name"], *rows]
        return aligned(self.side_by_side("gamma"), breaches, [[self.tally]], changes)


def _facts(assessment: Assessment, folder: Path) -> dict[str, str]:
    return {
        "folder": str(folder),
        "model": assessment.model_id,
        "": number(assessment.gamma) + ", provisional" * assessment.threshold.provisional,
        **({"taught": assessment.taught.in_words} if assessment.taught.lessons else {}),
        **{RATE_NAMES[key]: share(rate) for key, rate in assessment.rates.items() if rate},
        **{f"misses of {kind}": share(rate) for kind, rate in assessment.misses_by_kind.items()},
        **{MEASURE_NAMES[name]: f"{value:.3f}" for name, value in assessment.measures.items()},
    }


def compare(
    new: Scorer,
    old: Scorer,
    good: Frames,
    defective: Frames | None,
    masks: Masks = None,
    *,
    count_near_copies: bool = False,
) -> Comparison:
    """As `evaluate`, on the frames that are new to both models and to both thresholds."""
    if new.design.preprocessing.input != old.design.preprocessing.input:
        raise CalibrationError("a model of images cannot be compared with one of table rows")
    scorers = new, old
    inputs = zip(scorers, _for_each(scorers, good), _for_each(scorers, defective), strict=True)
    first, second = (new_frames(*each, count_near_copies) for each in inputs)
    given = given_paths(good, defective)
    return Comparison(
        assess(new, _shared(first, second), masks, given),
        assess(old, _shared(second, first), masks, given),
        new.folder,
        old.folder,
    )


def _for_each(scorers: tuple[Scorer, ...], frames: Frames | None) -> list[list[Frame]]:
    """The frames are read once, as they may come from an iterator that reuses its buffer."""
    lists: list[list[Frame]] = [[] for _ in scorers]
    for place, entry in enumerate(entries_of(frames), 1):
        for own, scorer in zip(lists, scorers, strict=True):
            own.append(_named(scorer, entry, place))
    return lists


def _named(scorer: Scorer, frame: Frame, place: int) -> Frame:
    """A frame in memory is named by its place, by which it is found in both samples."""
    if isinstance(frame, str | os.PathLike | Row):
        return frame
    name = f"{source_of(frame)} {place}"
    try:
        return replace(scorer.prepare(frame), source=name)
    except FrameError as error:
        raise CalibrationError(f"{name}: {error}") from None


def _shared(own: Sample, other: Sample) -> Sample:
    def also_in(frames: list[Scored], others: list[Scored]) -> list[Scored]:
        sources = {frame.source for frame in others}
        return [frame for frame in frames if frame.source in sources]

    good, defective = also_in(own.good, other.good), also_in(own.defective, other.defective)
    if not (good or defective):
        both = Sample([], [], list(dict.fromkeys(own.findings + other.findings)))
        raise both.too_small("a comparison needs frames that are new to both models")
    return replace(own, good=good, defective=defective)
