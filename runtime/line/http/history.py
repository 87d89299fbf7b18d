"""Recent verdicts, and as many of their frames as fit. They are drawn only on request."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cv2

from ...allocator import LARGE_BYTES
from ...errors import FrameError
from ...inputs.decoding import encode_image
from ...inputs.image import of_images
from ...verdicts import is_flagged
from ..models import Models
from ..outputs import Output
from ..outputs.pictures import Picture
from ..verdicts import LineVerdict

_RECENT, _NOT_PASSED, _REJECTS = 1000, 200, 8
_SHELF_BYTES = 64_000_000
_LARGEST_PX = 2400  # that the page shows
_REDUCED_BYTES = 3 * _LARGEST_PX**2 * 3 // 4  # what such a picture counts as


@dataclass(eq=False)
class Kept:
    fields: dict[str, Any]  # as `LineVerdict.as_dict`
    pictures: dict[str, Picture]  # by view
    repeats: int = 1  # how many errors in a row it stands for
    to_reduce: tuple[str, ...] = ()  # the views whose frames are large

    @classmethod
    def of(cls, verdict: LineVerdict, models: Models) -> "Kept":
        pictures, scorers = {}, models.scorers
        for view in verdict.views:
            scorer = scorers.get(view.name)
            own = scorer if scorer and scorer.model_id == view.outcome.model_id else None
            if picture := Picture.of(view, of_images(own.design.preprocessing) if own else None):
                pictures[view.name] = picture
        return cls(verdict.as_dict(), pictures)

    def picture(self, view: str | None) -> Picture | None:
        return self.pictures.get(view or self.fields["view"])

    @property
    def size(self) -> int:
        """In bytes. Views of one camera share their frame."""
        images = {id(picture.image): picture.image for picture in self.pictures.values()}.values()
        return sum(_REDUCED_BYTES if isinstance(each, bytes) else each.nbytes for each in images)

    def goes_on_from(self, earlier: "Kept") -> bool:
        """A fault gives error upon error, and those are of no part in particular."""
        errors = all(
            k.fields["verdict"] == "error" and not k.fields["part"] for k in (self, earlier)
        )
        return errors and self.fields["number"] == earlier.fields["number"] + 1


def _is_large(picture: Picture) -> bool:
    return isinstance(picture.image, bytes) or picture.image.nbytes > LARGE_BYTES


def _halved(picture: Picture) -> Picture:
    """It is quick enough for the loop's thread, and then no queue holds a very large frame."""
    image = picture.image
    if not isinstance(image, bytes) and max(image.shape) >= 2 * _LARGEST_PX:
        with suppress(cv2.error):
            half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            return replace(picture, image=half)
    return picture


def _reduced(picture: Picture) -> Picture:
    """A few frames of 20 megapixels would take more memory than all the rest of the station."""
    with suppress(FrameError, cv2.error):  # a user's own source may give what is no image
        shown = picture.drawn(heat=False, max_side=_LARGEST_PX)
        return replace(picture, image=encode_image(shown, ".jpg"))
    return picture


class _Shelf:
    """Takes the frames from its oldest verdicts when it is full, but never from the last few."""

    def __init__(self, least: int) -> None:
        self._least, self._held, self._bytes = least, deque[Kept](), 0

    def add(self, kept: Kept) -> None:
        if kept.pictures:
            self._held.append(kept)
            self._bytes += kept.size
        while len(self._held) > self._least and (
            self._bytes > _SHELF_BYTES or len(self._held) > _RECENT
        ):
            oldest = self._held.popleft()
            self._bytes -= oldest.size
            oldest.pictures = {}


class History:
    """One thread adds. Others read copies of its lists, which run from old to new."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self.recent = deque[Kept](maxlen=_RECENT)
        self.rejects = deque[Kept](maxlen=_REJECTS)  # and reviews
        self.not_passed = deque[Kept](maxlen=_NOT_PASSED)  # without the backlog
        self.latest: Kept | None = None
        self.version = 0  # grows with each change
        # Apart, so that neither passes, a backlog nor a fault push a reject's frame out.
        self._flagged, self._errors, self._others = _Shelf(_REJECTS), _Shelf(4), _Shelf(4)
        self._output: Output[Kept] | None = None

    def output(self) -> Output[Kept]:
        self._output = Output("http", self._add, self._select, capacity=16)
        return self._output

    def _select(self, verdict: LineVerdict) -> Kept:
        kept = Kept.of(verdict, self._models)
        kept.to_reduce = tuple(view for view, each in kept.pictures.items() if _is_large(each))
        kept.pictures |= {view: _halved(kept.pictures[view]) for view in kept.to_reduce}
        return kept

    def of(self, verdict: LineVerdict) -> Kept:
        """A packed verdict's frames are taken from here, which spares decoding them whole."""
        if self._output and any(view.shot.is_packed for view in verdict.views):
            self._output.catch_up()
            if (kept := self.get(verdict.id)) and kept.pictures:
                return kept
        return Kept.of(verdict, self._models)

    def _add(self, kept: Kept) -> None:
        verdict = kept.fields["verdict"]
        kept.pictures |= {view: _reduced(kept.pictures[view]) for view in kept.to_reduce}
        if is_flagged(verdict):
            self.rejects.append(kept)
        if verdict == "pass" or kept.fields["backlog"]:
            self._others.add(kept)
        else:
            (self._flagged if is_flagged(verdict) else self._errors).add(kept)
            self._add_not_passed(kept)
        self.latest = kept
        self.recent.append(kept)
        self.version += 1

    def _add_not_passed(self, kept: Kept) -> None:
        if self.not_passed and kept.goes_on_from(last := self.not_passed[-1]):
            kept.repeats += last.repeats
            self.not_passed[-1] = kept
        else:
            self.not_passed.append(kept)

    def all(self) -> list[Kept]:
        """In no order."""
        return list({*self.recent.copy(), *self.rejects.copy(), *self.not_passed.copy()})

    def get(self, id: str) -> Kept | None:
        return next((kept for kept in self.all() if kept.fields["id"] == id), None)

    def note_mark(self, id: str, mark: dict[str, Any] | None) -> None:
        if kept := self.get(id):
            kept.fields = kept.fields | {"mark": mark}
            self.version += 1
