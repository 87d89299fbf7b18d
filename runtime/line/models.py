"""The products of a line, of which one is active: a model for each view, and its calibration."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ..errors import GpndError, ModelError
from ..inputs.image import of_images
from ..model.calibration import CALIBRATION
from ..prefetch import side_by_side
from ..result import Fault, Result
from ..scorer import Scorer
from .health.alarms import Alarms
from .health.drift import Drift
from .health.movement import Movement
from .shots import LineError, Shot
from .verdicts import ONLY_VIEW, LineVerdict, ViewVerdict, by_view

Product = Path | Mapping[str, Path]  # its model's folder, or one for each view

_PROVISIONAL = "gamma is export's first guess, and was not set on this line"


class CalibrationWatch:
    """Takes up a new calibration.json. A broken one leaves γ as it is, with an alarm."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._stamp: object = None

    def refresh(self, alarms: Alarms) -> None:
        for name, cause in self.news().items():
            alarms.set(name, cause)

    def news(self) -> dict[str, str | None]:
        """The cause of each of its alarms if the file has changed, and otherwise nothing."""
        try:
            status = (self.scorer.folder / CALIBRATION).stat()
            stamp: object = status.st_mtime_ns, status.st_size, status.st_ino
        except OSError as error:
            stamp = error.errno
        if stamp == self._stamp:
            return {}
        self._stamp, broken = stamp, None
        try:
            self.scorer.reload_calibration()
        except ModelError as error:
            broken = f"{error}; gamma stays {self.scorer.gamma:.2f}"
        provisional = _PROVISIONAL if self.scorer.threshold.provisional else None
        return {"calibration": broken, "provisional": provisional}


class _ViewModel:
    """One view's model, with the alarms that are its own."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self._calibration = scorer, CalibrationWatch(scorer)
        self._start({})

    def _start(self, causes: dict[str, str | None]) -> None:
        """A calibration says that the line is meant to look as it now does."""
        self.causes = causes
        reference = self.scorer.threshold.reference
        self._drift, self._movement = Drift(reference), Movement(reference.place or ())

    def refresh(self) -> None:
        if causes := self._calibration.news():
            self._start(causes)

    def warm_up(self) -> None:
        """Graphs open anew for a share of the cores, and no part should wait for that."""
        self.scorer.formula(self.scorer.design.known_sample())

    def judge(self, shot: Shot) -> Result | Fault:
        if shot.error or shot.image is None:
            return self.scorer.fault(shot.source, shot.error or "no frame")
        try:
            return next(self.scorer.score_each([shot.image]))
        except GpndError as error:
            return self.scorer.fault(shot.source, error)

    def is_fit(self, shot: Shot) -> bool:
        """Whether the frame is well lit and sharp. This runs no network."""
        if (image := shot.pixels()) is None:
            return False
        try:
            frame = self.scorer.prepare(image)
            self.scorer.design.gates.check(frame.brightness, frame.sharpness, passes=True)
        except GpndError:
            return False
        return True

    def observe(self, view: ViewVerdict, may_repeat: bool) -> None:
        if isinstance(view.outcome, Result) and view.shot.image is not None:
            self._movement.observe(view.shot.image, may_repeat)
            self.causes["moved"] = self._movement.cause
            self.causes["drift"] = self._drift.observe(view.outcome)


def _at_once(models: Mapping[str, _ViewModel]) -> int:
    return min(len(models), *(model.scorer.workers for model in models.values()))


class Models:
    """With several products and none selected, as after a restart, every verdict is an error."""

    def __init__(
        self, folders: Mapping[str, Product], load: Callable[[Path], Scorer] = Scorer
    ) -> None:
        self.names, self._load = list(folders), load
        self._folders = {
            name: product if isinstance(product, Mapping) else {ONLY_VIEW: product}
            for name, product in folders.items()
        }
        views = dict.fromkeys(view for product in self._folders.values() for view in product)
        self.views = tuple(views) or (ONLY_VIEW,)
        self.wanted = self.active = self.names[0] if len(folders) == 1 else None
        self._loaded: dict[str, _ViewModel] = {}
        for name in self.names:  # a broken one is found now, not at the changeover
            self._loaded = self._open(name)
        # Counts and not flags, so that a request made while a model loads is not lost.
        self._selections_asked = self._selections_done = 0
        self._reloads_asked = self._reloads_done = 0
        self._obstacle = "no model is selected"

    def _open(self, name: str) -> dict[str, _ViewModel]:
        """All of a product's models, or an error."""
        if name not in self._folders:
            raise ModelError(f"no model is named {name!r}; there are {self.names}")
        if missing := [view for view in self.views if view not in self._folders[name]]:
            raise LineError(f"the product {name} names no model for the view {missing[0]}")
        models = {view: self._open_view(self._folders[name][view]) for view in self.views}
        list(side_by_side(_ViewModel.warm_up, models.values(), _at_once(models)))
        return models

    def _open_view(self, folder: Path) -> _ViewModel:
        scorer = self._load(folder)
        if not of_images(scorer.design.preprocessing):
            raise LineError(f"{folder} scores table rows, not frames")
        return _ViewModel(scorer)

    @property
    def scorers(self) -> dict[str, Scorer]:
        """For each view, of the product that was loaded last. It is the active one if `ready`."""
        return {view: model.scorer for view, model in self._loaded.items()}

    @property
    def basis(self) -> list[object]:
        """All that a verdict depends on, besides its frames."""
        return [self.ready, *((each, each.calibration) for each in self.scorers.values())]

    def select(self, name: str, *, reload: bool = False) -> None:
        """From any thread. It takes effect between frames; an unknown name leaves none active.

        The active model stays as it is without `reload`, since a PLC may repeat its choice.
        """
        self.wanted = name
        self._reloads_asked += reload
        self._selections_asked += 1

    @property
    def ready(self) -> bool:
        chosen = self.active is not None and self.active == self.wanted
        return chosen and self._reloads_done == self._reloads_asked

    @property
    def changing(self) -> bool:
        """A changeover has been asked for, and has not yet succeeded or failed."""
        return self._selections_done != self._selections_asked and not self.ready

    def refresh(self, alarms: Alarms) -> bool:
        """Take up a changeover or a new calibration. True after a changeover."""
        asked = self._selections_asked
        if changes := self._selections_done != asked and not self.ready:
            self._change(self.wanted or "")
        self._selections_done = asked
        if self.names:
            alarms.set("model", None if self.ready else self._obstacle)
        for model in self._active_models().values():
            model.refresh()
        self._report(alarms)
        return changes

    def observe(self, verdict: LineVerdict, may_repeat: bool, alarms: Alarms) -> None:
        """Look for slow changes. With `may_repeat`, a part can get several verdicts."""
        for view in verdict.views if self.ready else ():
            self._loaded[view.name].observe(view, may_repeat)
        self._report(alarms)

    def are_fit(self, shots: Mapping[str, Shot]) -> bool:
        """Whether each view's frame is well lit and sharp."""
        return all(self._loaded[view].is_fit(shot) for view, shot in shots.items())

    def _active_models(self) -> dict[str, _ViewModel]:
        return self._loaded if self.active is not None else {}

    def _report(self, alarms: Alarms) -> None:
        models = self._active_models()
        for name in ("calibration", "provisional", "drift", "moved"):
            alarms.set(name, by_view({view: models[view].causes.get(name) for view in models}))

    def _change(self, name: str) -> None:
        self.active, self._reloads_done = None, self._reloads_asked
        try:
            self._loaded, self.active = self._open(name), name
        except GpndError as error:
            self._obstacle = str(error)

    def judge(self, shots: Mapping[str, Shot]) -> dict[str, Result | Fault]:
        """Each view's shot by its own model, side by side."""
        if not self.ready:
            return {view: Fault(s.source, s.error or self._obstacle) for view, s in shots.items()}
        models = self._loaded
        judged = side_by_side(lambda v: models[v].judge(shots[v]), shots, _at_once(models))
        outcomes = dict(zip(shots, judged, strict=True))
        if not self.ready:
            cause = "another model was selected meanwhile"
            return {view: models[view].scorer.fault(s.source, cause) for view, s in shots.items()}
        return outcomes
