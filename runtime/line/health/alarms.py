"""Conditions that need a person. Inspection goes on under all of them."""

import logging

log = logging.getLogger("gpnd")


class Alarms:
    def __init__(self) -> None:
        self._active: dict[str, str] = {}

    def set(self, name: str, cause: str | None) -> None:
        """Raise an alarm or, with no cause, clear it. Only a change is logged."""
        if cause:
            if name not in self._active:
                log.warning("%s alarm: %s", name, cause)
            self._active[name] = cause
        elif self._active.pop(name, None):
            log.info("%s alarm cleared", name)

    @property
    def active(self) -> dict[str, str]:
        return self._active.copy()
