"""Conditions that need a person. Inspection goes on under all of them."""

import logging

from .advice import advice_on

_FAULTS_IN_A_ROW = 5

log = logging.getLogger("gpnd")


class Alarms:
    def __init__(self) -> None:
        self._active: dict[str, str] = {}
        self._faults = 0

    def set(self, name: str, cause: str | None) -> None:
        """Raise an alarm or, with no cause, clear it. Only a change is logged."""
        if cause:
            if name not in self._active:
                log.warning("%s alarm: %s. %s", name, cause, advice_on(name).check)
            self._active[name] = cause
        elif self._active.pop(name, None):
            log.info("%s alarm cleared", name)

    def note_frame(self, error: str | None) -> None:
        """A failed lamp gives frames, but several in a row that cannot be judged."""
        self._faults = self._faults + 1 if error else 0
        self.set("frames", error if self._faults >= _FAULTS_IN_A_ROW else None)

    @property
    def active(self) -> dict[str, str]:
        return self._active.copy()
