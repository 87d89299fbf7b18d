"""A camera or a network stream: always its newest frame, and reconnection when it fails."""

import logging
import threading
from time import monotonic

import cv2
import numpy as np

from ..arrays import Array
from ..records import Record
from .shots import LineError, Shot, Source, redacted

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 5.0
_OPEN_TIMEOUT_MS = 10_000
_TOLERANCE = 0.05  # a driver rounds a setting to its own steps

log = logging.getLogger("gpnd")


class CameraSettings(Record):
    """In the driver's own units. What is not set stays automatic."""

    width: int | None = None
    height: int | None = None
    fps: float | None = None
    exposure: float | None = None
    focus: float | None = None
    white_balance: float | None = None


# Each setting's property, and the automatic control that must be switched off first.
_PROPERTIES = {
    "width": (cv2.CAP_PROP_FRAME_WIDTH, None),
    "height": (cv2.CAP_PROP_FRAME_HEIGHT, None),
    "fps": (cv2.CAP_PROP_FPS, None),
    "exposure": (cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_EXPOSURE),
    "focus": (cv2.CAP_PROP_FOCUS, cv2.CAP_PROP_AUTOFOCUS),
    "white_balance": (cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_AUTO_WB),
}


def configure(capture: cv2.VideoCapture, settings: CameraSettings) -> None:
    """Set, then read back: a driver may ignore a setting, or forget it when it is unplugged."""
    wanted = settings.model_dump(exclude_none=True)
    for name, value in wanted.items():
        key, automatic = _PROPERTIES[name]
        if automatic is not None:
            manual = int(name == "exposure" and capture.getBackendName() == "V4L2")
            capture.set(automatic, manual)
        capture.set(key, value)
    for name, value in wanted.items():
        if abs((got := capture.get(_PROPERTIES[name][0])) - value) > _TOLERANCE * abs(value):
            raise LineError(f"the camera was set to {name} {value:g} but reports {got:g}")
        log.info("camera %s: %g", name, got)


class Camera(Source):
    """A thread drains the device, since OpenCV queues stale frames and can block for long.

    With no new frame for `stall_s`, `get` gives an error. A frame that repeats the last one bit
    for bit is not new: a frozen camera must not pass the next part with the last one's picture.
    """

    def __init__(
        self, address: int | str, settings: CameraSettings | None = None, stall_s: float = 2
    ) -> None:
        self.name = f"camera {address}" if isinstance(address, int) else redacted(address)
        self._address, self._settings, self._stall_s = (
            address,
            settings or CameraSettings(),
            stall_s,
        )
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._newest: Shot | None = None
        self._previous: Array | None = None
        self._count, self._trouble = 0, "stalled"
        capture = self._connect()
        self._heard = monotonic()
        self._thread = threading.Thread(target=self._run, args=(capture,), daemon=True)
        self._thread.start()

    def _connect(self) -> cv2.VideoCapture:
        if isinstance(self._address, str) and "://" in self._address:
            limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_TIMEOUT_MS]
            limits += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(1000 * self._stall_s)]
            capture = cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, limits)
        else:
            capture = cv2.VideoCapture(self._address)
        if not capture.isOpened():
            raise LineError(
                f"cannot open {self.name}: no such camera is connected, or it is in use"
            )
        configure(capture, self._settings)
        return capture

    def _run(self, capture: cv2.VideoCapture | None) -> None:
        pause_s = _FIRST_PAUSE_S
        while not self._closed.is_set():
            count = self._count
            try:
                self._drain(capture or self._connect())
            except (LineError, cv2.error) as error:
                self._trouble = str(error) if isinstance(error, LineError) else "failed"
            capture = None
            pause_s = _FIRST_PAUSE_S if self._count > count else min(2 * pause_s, _LONGEST_PAUSE_S)
            self._closed.wait(pause_s)

    def _drain(self, capture: cv2.VideoCapture) -> None:
        changed = monotonic()
        try:
            while not self._closed.is_set() and (began := monotonic()) - changed < self._stall_s:
                ok, image = capture.read()
                if not ok:
                    raise LineError("stalled or disconnected")
                if self._previous is not None and np.array_equal(image, self._previous):
                    self._trouble = "frozen"
                    continue
                self._publish(image, began)
                changed = monotonic()
        finally:
            capture.release()

    def _publish(self, image: Array, began: float) -> None:
        with self._changed:
            self._count += 1
            self.dropped += self._newest is not None
            self._newest = Shot(self.name, self._count, image, not_before=began)
            self._previous, self._heard, self._trouble = image, monotonic(), "stalled"
            self._changed.notify()

    def get(self, timeout_s: float) -> Shot | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest, timeout_s)
            shot, self._newest = self._newest, None
            if monotonic() - self._heard < self._stall_s:
                return shot
            self._heard = monotonic()
            error = f"no new frame for {self._stall_s:g} s ({self._trouble}); reconnecting"
            return Shot(self.name, self._count, error=error)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(self._stall_s + 1)
