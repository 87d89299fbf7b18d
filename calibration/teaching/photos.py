"""The photos to teach, by kind, and which of them are new."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from runtime import Scorer
from runtime.arrays import Array
from runtime.explain.text import printable
from runtime.frames import Frame, Prepared
from runtime.inputs.photos import images_by_kind
from runtime.inputs.room import in_batches

from ..errors import CalibrationError
from ..sample.counting import copies
from ..sample.findings import Finding, naming
from ..sample.scored import Frames, Scored, entries_of, held, score_photos
from ..sample.sketches import Known
from .example import Example

# As `Frames`, where a folder's sub-folders name the kinds; or the frames of each kind by its name.
Photos = Frames | Mapping[str, Frames]


@dataclass
class Shelf:
    """Frames that are read again after they were scored. Files stay on the disk meanwhile."""

    scorer: Scorer
    _in_memory: dict[str, Prepared] = field(default_factory=dict)

    def hold(self, frames: Frames | None) -> list[Frame]:
        kept = held(self.scorer, frames)
        self._in_memory |= {each.digest: each for each in kept if isinstance(each, Prepared)}
        return kept

    def examples(self, photos: list[Scored]) -> list[Example]:
        scorer, lessons = self.scorer, self.scorer.calibration.taught.open()

        def unnamed(batch: list[Prepared]) -> list[Example]:
            return [Example.of(frame, "", scorer.formula, lessons) for frame in batch]

        examples = in_batches(scorer.prepare, unnamed, map(self._frame, photos), 1, scorer.workers)
        return [
            replace(example, kind=printable(photo.kind), read=partial(self._values, photo))
            for photo, example in zip(photos, examples, strict=True)
        ]

    def _frame(self, photo: Scored) -> Frame:
        return photo.path or self._in_memory[photo.digest]

    def _values(self, photo: Scored) -> Array:
        return self.scorer.prepare(self._frame(photo)).values


@dataclass(frozen=True)
class ToTeach:
    """Each photo once, scored as the model stands."""

    new: list[Scored]
    findings: list[Finding]

    @classmethod
    def read(cls, shelf: Shelf, photos: Photos | None, label: str, count_near_copies: bool) -> Self:
        """`label` is "good" or "defective"."""
        scored, overlays = list[Scored](), list[str]()
        for kind, frames in _by_kind(shelf, photos):
            own, drawn_on = score_photos(shelf.scorer, frames)
            scored += [replace(each, kind=kind) for each in own]
            overlays += drawn_on
        if overlays and not scored:
            raise CalibrationError(
                f"all photos to teach as {label} are overlays: give the originals"
            )
        earlier = getattr(shelf.scorer.calibration.taught, label)
        known = Known([photo for lesson in earlier for photo in lesson.photos], count_near_copies)
        repeated = copies(scored, exact=count_near_copies)
        again = [each for each in scored if each in repeated or each.fingerprint in known]
        findings = naming("did not teach {} overlays", overlays) + naming(
            f"{{}} photos were taught as {label} before, or are copies of others",
            [each.source for each in again],
        )
        return cls([each for each in scored if each not in again], findings)


def _by_kind(shelf: Shelf, photos: Photos | None) -> Iterator[tuple[str, Frames]]:
    if isinstance(photos, Mapping):
        yield from ((str(kind), shelf.hold(frames)) for kind, frames in photos.items())
    else:
        for entry in entries_of(photos):
            if isinstance(entry, str | os.PathLike):
                yield from images_by_kind(Path(entry)).items()
            else:
                yield "", shelf.hold([entry])
