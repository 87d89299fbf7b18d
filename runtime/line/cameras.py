"""A station's cameras, and the gathering of one frame from each for a part."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from re import Pattern

from .parts import unfit
from .picking.picker import EveryFrame, Pick, Picker
from .picking.triggers import Trigger
from .shots import LineError, Shot, Source
from .sources.hot_folder.source import HotFolder
from .verdicts import ONLY_VIEW, by_view

_POLL_S = 0.005

NEEDS_TRIGGERS = (
    'several cameras need pick = "trigger": nothing else shows that their frames are of one part'
)


@dataclass(eq=False)
class Camera:
    """A source, the way in which its frames are picked, and the views that look at them."""

    source: Source
    picker: Picker = field(default_factory=EveryFrame)
    views: Sequence[str] = (ONLY_VIEW,)
    part_in_name: Pattern[str] | None = None  # its one group is the part's id
    latest: Shot | None = field(default=None, init=False, repr=False)

    def get(self, timeout_s: float) -> Shot | None:
        shot = self.source.get(timeout_s)
        if shot and shot.image is not None and self.source.reuses_buffer:
            shot = replace(shot, image=shot.image.copy())
        self.latest = shot.packed() if shot else self.latest
        return shot

    def file_of(self, shot: Shot) -> Path | None:
        is_file = isinstance(self.source, HotFolder) and shot.source != self.source.name
        return Path(shot.source) if is_file else None

    def identify(self, shot: Shot, part: str | None) -> tuple[Shot, str | None]:
        """The part's id after this shot, which gains an error if its name is not that part's."""
        if not (self.part_in_name and (file := self.file_of(shot))):
            return shot, part
        if not (found := self.part_in_name.fullmatch(file.name)):
            error: str | None = "the file's name does not fit --part-in-name"
        elif part and found[1] != part:
            error = f"the picture is of part {found[1]!r}, not of {part!r}"
        elif not (error := unfit(found[1])):
            return shot, found[1]
        return replace(shot, error=shot.error or error), part


@dataclass(frozen=True)
class Sighted:
    """What is to be judged together."""

    shots: Mapping[str, Shot]  # for each view
    trigger: Trigger | None
    part: str | None
    as_of: float  # when the oldest of the cameras' newest frames was taken


class Cameras:
    """Each camera pairs its own frames with the triggers. A part is due when all have answered."""

    def __init__(self, cameras: Sequence[Camera]) -> None:
        self._cameras, self.triggers = cameras, cameras[0].picker.triggers
        if not all(self.triggers and each.picker.triggers is self.triggers for each in cameras[1:]):
            raise LineError(NEEDS_TRIGGERS)
        self._gathered = defaultdict[Trigger, dict[Camera, Shot]](dict)
        self.sources = {view: camera.source for camera in cameras for view in camera.views}
        self.live = cameras[0].source.live  # triggers refuse a recording
        # Whether a part is judged again for as long as it stays in view.
        self.may_repeat = any(
            isinstance(each.picker, EveryFrame) and not isinstance(each.source, HotFolder)
            for each in cameras
        )

    def __iter__(self) -> Iterator[Camera]:
        return iter(self._cameras)

    @property
    def ended(self) -> bool:
        return any(camera.source.ended for camera in self)

    @property
    def dropped(self) -> int:
        return sum(camera.source.dropped for camera in self)

    @property
    def unmatched(self) -> int:
        return sum(camera.picker.unmatched for camera in self)

    @property
    def latest(self) -> dict[str, Shot]:
        """For each view that has had a shot, picked or not."""
        return {view: each.latest for each in self for view in each.views if each.latest}

    @property
    def outage(self) -> str | None:
        return by_view({", ".join(c.views): c.source.outage(c.latest) for c in self})

    @property
    def trouble(self) -> str | None:
        return by_view({", ".join(c.views): c.picker.trouble for c in self})

    def get(self, timeout_s: float) -> list[Shot | None]:
        """Each camera's next shot. With several, none may keep the others' frames waiting."""
        if len(self._cameras) == 1:
            return [self._cameras[0].get(timeout_s)]
        end = time.monotonic() + timeout_s
        while not any(shots := [camera.get(0) for camera in self]) and time.monotonic() < end:
            time.sleep(_POLL_S)
        return shots

    def due(self, shots: Sequence[Shot | None]) -> Iterator[Sighted]:
        for camera, shot in zip(self, shots, strict=True):
            for pick in camera.picker.picks(camera.source, shot):
                if complete := self._gather(camera, pick):
                    yield self._sighted(complete, pick[1])

    def _gather(self, camera: Camera, pick: Pick) -> dict[Camera, Shot] | None:
        shot, trigger = pick
        if trigger is None:  # with several cameras, this reports an outage between two triggers
            error = f"not judged, since {camera.source.name} failed"
            return {c: shot if c is camera else Shot(c.source.name, 0, error=error) for c in self}
        self._gathered[trigger][camera] = shot
        is_complete = len(self._gathered[trigger]) == len(self._cameras)
        return self._gathered.pop(trigger) if is_complete else None

    def _sighted(self, picked: dict[Camera, Shot], trigger: Trigger | None) -> Sighted:
        part = trigger.part if trigger else None
        for camera in self:
            picked[camera], part = camera.identify(picked[camera], part)
        shots = {view: picked[camera] for camera in self for view in camera.views}
        as_of = min((camera.latest or picked[camera]).not_before for camera in self)
        return Sighted(shots, trigger, part or self._file_stem(picked), as_of)

    def _file_stem(self, picked: Mapping[Camera, Shot]) -> str | None:
        """A part that has no other id goes by the name of its first picture."""
        files = (camera.file_of(picked[camera]) for camera in self if not camera.part_in_name)
        return next((file.stem for file in files if file and not unfit(file.stem)), None)
