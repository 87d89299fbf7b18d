"""Cameras and network streams, through OpenCV."""

import logging
from functools import partial

import cv2

from ...arrays import Array
from ...schema import Record
from ..shots import LineError, redacted
from .feed import Feed

_OPEN_TIMEOUT_MS = 10_000
_TOLERANCE = 0.05  # a driver rounds a setting to its own steps
_V4L2_MANUAL_EXPOSURE = 1  # every other automatic control is off at 0
_INVENTED_FPS = 25  # FFmpeg makes up timestamps at this rate for a stream that has none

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
            is_v4l2_exposure = name == "exposure" and capture.getBackendName() == "V4L2"
            capture.set(automatic, _V4L2_MANUAL_EXPOSURE if is_v4l2_exposure else 0)
        capture.set(key, value)
    for name, value in wanted.items():
        if abs((got := capture.get(_PROPERTIES[name][0])) - value) > _TOLERANCE * abs(value):
            raise LineError(f"the camera was set to {name} {value:g} but reports {got:g}")
        log.info("camera %s: %g", name, got)


class OpenCvConnection:
    def __init__(
        self, address: int | str, name: str, settings: CameraSettings, stall_s: float
    ) -> None:
        is_stream = "://" in str(address)
        capture = _open_stream(str(address), stall_s) if is_stream else cv2.VideoCapture(address)
        if not capture.isOpened():
            raise LineError(f"cannot open {name}: no such camera is connected, or it is in use")
        configure(capture, settings)
        self._capture = capture
        if is_stream:
            is_rtsp = str(address).lower().startswith("rtsp")
            self.has_timestamps = is_rtsp or capture.get(cv2.CAP_PROP_FPS) != _INVENTED_FPS
        else:
            self.has_timestamps = capture.getBackendName() == "V4L2"

    def read(self) -> tuple[Array, float]:
        ok, image = self._capture.read()
        if not ok:
            raise LineError("stalled or disconnected")
        return image, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000

    def close(self) -> None:
        self._capture.release()


def _open_stream(url: str, stall_s: float) -> cv2.VideoCapture:
    options = {
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: _OPEN_TIMEOUT_MS,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: round(1000 * stall_s),
        # Each further thread holds one frame back: a steady delay, which no timestamp reveals.
        cv2.CAP_PROP_N_THREADS: 1,
    }
    return cv2.VideoCapture(url, cv2.CAP_FFMPEG, [n for pair in options.items() for n in pair])


def open_camera(address: int | str, settings: CameraSettings | None, stall_s: float) -> Feed:
    name = f"camera {address}" if isinstance(address, int) else redacted(address)
    connect = partial(OpenCvConnection, address, name, settings or CameraSettings(), stall_s)
    return Feed(name, connect, stall_s)
