"""The parts that the report names and shows. Every wrong verdict is named."""

from collections import Counter
from dataclasses import dataclass

from runtime.verdicts import Judgement, is_flagged

from ..assessment import Assessment
from ..comparison import Comparison
from ..sample.scored import Scored
from ..wording import beside
from .pictures import Picture

_PICTURE_BYTES = 7_000_000  # all photos together; the more there are, the smaller each is


@dataclass(frozen=True)
class Group:
    title: str
    label: str
    verdict: Judgement
    shown: int  # with a picture, at most
    complete: bool = True  # the others are named too
    changed: bool = False  # only those that the old model judged otherwise


_GROUPS = (
    Group("Misses", "defective", "pass", 200),
    Group("False rejects", "good", "reject", 100),
    Group("Defective parts for review", "defective", "review", 30),
    Group("Good parts for review", "good", "review", 30),
    Group("Newly caught defects", "defective", "reject", 20, complete=False, changed=True),
    Group("Good parts that now pass", "good", "pass", 10, complete=False, changed=True),
    Group("Caught defects", "defective", "reject", 20, complete=False),
    Group("Good parts that passed", "good", "pass", 5, complete=False),
)
_Earlier = dict[tuple[str, str], Judgement]  # the old model's other verdicts, by label and source


@dataclass(frozen=True)
class Card:
    name: str
    score: str
    causes: list[str]  # a row's unusual columns
    was: Judgement | None  # under the old model, if that differs
    picture: Picture | None


@dataclass(frozen=True)
class Gallery:
    group: Group
    count: int  # of all such parts, which may be more than the cards
    cards: list[Card]


def galleries_of(assessment: Assessment, comparison: Comparison | None) -> list[Gallery]:
    earlier = {(c.label, c.source): c.old for c in comparison.changes} if comparison else {}
    members = {
        group: _members(assessment, group, earlier)
        for group in _GROUPS
        if assessment.frames[group.label]
        and (assessment.has_band or group.verdict != "review")
        and (comparison or not group.changed)
    }
    pictures = sum(min(len(frames), group.shown) for group, frames in members.items())

    def card(group: Group, frame: Scored, place: int) -> Card:
        result, path = frame.result, frame.path if place < group.shown else None
        return Card(
            assessment.names[group.label].name(frame),
            beside(result.log_density, assessment.threshold),
            list(result.columns or ()) if is_flagged(group.verdict) else [],
            earlier.get((group.label, frame.source)),
            Picture.of(result, path, _PICTURE_BYTES // pictures) if path else None,
        )

    def gallery(group: Group, frames: list[Scored]) -> Gallery:
        named = frames if group.complete else _of_each_kind(assessment, group, frames)
        return Gallery(group, len(frames), [card(group, f, n) for n, f in enumerate(named)])

    return [gallery(group, frames) for group, frames in members.items()]


def _members(assessment: Assessment, group: Group, earlier: _Earlier) -> list[Scored]:
    """The defects that look most normal come first, and the good parts that look least so."""
    frames = assessment.judged(assessment.frames[group.label], group.verdict)
    frames = [f for f in frames if not group.changed or (group.label, f.source) in earlier]
    return sorted(frames, key=lambda f: f.result.log_density, reverse=group.label == "defective")


def _of_each_kind(assessment: Assessment, group: Group, frames: list[Scored]) -> list[Scored]:
    """The first of each kind, then the second of each, until the gallery is full."""
    seen, turns = Counter[str](), {}
    for frame in frames:
        seen[kind := assessment.names[group.label].kind(frame)] += 1
        turns[frame] = seen[kind]
    chosen = set(sorted(frames, key=turns.__getitem__)[: group.shown])
    return [frame for frame in frames if frame in chosen]
