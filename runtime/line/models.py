"""The named models of a line, of which one is active, with its calibration kept up to date."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ..errors import GpndError, ModelError
from ..inputs.image import of_images
from ..model.calibration import CALIBRATION
from ..result import Fault, Result
from ..scorer import Scorer
from .health.alarms import Alarms
from .health.drift import Drift
from .shots import LineError, Shot

_PROVISIONAL = "gamma is export's first guess: run gpnd-calibrate on this line's good parts"


class CalibrationWatch:
    """Takes up a new calibration.json. A broken one leaves γ as it is, with an alarm."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._stamp: object = None

    def refresh(self, alarms: Alarms) -> bool:
        """Whether the file has changed."""
        try:
            status = (self.scorer.folder / CALIBRATION).stat()
            stamp: object = status.st_mtime_ns, status.st_size, status.st_ino
        except OSError as error:
            stamp = error.errno
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        try:
            self.scorer.reload_calibration()
            alarms.set("calibration", None)
        except ModelError as error:
            alarms.set("calibration", f"{error}; gamma stays {self.scorer.gamma:.2f}")
        alarms.set("provisional", _PROVISIONAL if self.scorer.threshold.provisional else None)
        return True


class Models:
    """With several models and none selected, as after a restart, every verdict is an error."""

    def __init__(
        self, folders: Mapping[str, Path], load: Callable[[Path], Scorer] = Scorer
    ) -> None:
        self.names, self._folders, self._load = list(folders), folders, load
        self.wanted = self.active = self.names[0] if len(folders) == 1 else None
        self.scorer: Scorer | None = None
        for folder in folders.values():  # a broken one is found now, not at the changeover
            self.scorer = load(folder)
            if not of_images(self.scorer.design.preprocessing):
                raise LineError(f"{folder} scores table rows, not frames")
        self._calibration = self.scorer and CalibrationWatch(self.scorer)
        self._drift: Drift | None = None
        # Counts and not flags, so that a request made while a model loads is not lost.
        self._selections_asked = self._selections_done = 0
        self._reloads_asked = self._reloads_done = 0
        self._obstacle = "no model is selected"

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

    def refresh(self, alarms: Alarms) -> None:
        """Take up a changeover or a new calibration."""
        if self._selections_done != self._selections_asked:
            self._selections_done = self._selections_asked
            if not self.ready:
                self._change(self.wanted or "")
                for name in ("calibration", "provisional", "drift"):  # of the model before
                    alarms.set(name, None)
        if self.names:
            alarms.set("model", None if self.ready else self._obstacle)
        if self._calibration and self.ready and self._calibration.refresh(alarms):
            self._drift = Drift(self._calibration.scorer.threshold.reference)

    def _change(self, name: str) -> None:
        self.active, self._reloads_done = None, self._reloads_asked
        try:
            if name not in self._folders:
                raise ModelError(f"no model is named {name!r}; there are {self.names}")
            self.scorer = self._load(self._folders[name])
            self._calibration, self.active = CalibrationWatch(self.scorer), name
        except GpndError as error:
            self._obstacle = str(error)

    def judge(self, shot: Shot, alarms: Alarms) -> Result | Fault:
        if not (self.scorer and self.ready):
            return Fault(shot.source, shot.error or self._obstacle)
        if shot.error or shot.image is None:
            return self.scorer.fault(shot.source, shot.error or "no frame")
        try:
            outcome = next(self.scorer.score_each([shot.image]))
        except GpndError as error:
            outcome = self.scorer.fault(shot.source, error)
        if not self.ready:
            return self.scorer.fault(shot.source, "another model was selected meanwhile")
        if self._drift and isinstance(outcome, Result):
            alarms.set("drift", self._drift.observe(outcome))
        return outcome
