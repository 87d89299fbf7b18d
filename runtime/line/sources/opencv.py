"""USB cameras and network streams, through OpenCV."""

import os
from functools import partial

import cv2

from ..shots import LineError, redacted
from .camera import CameraSettings, Picture
from .feed import Feed
from .refusals import why_refused
from .usb import configure, log_mode

_OPEN_TIMEOUT_MS = 10_000
_INVENTED_FPS = 25  # FFmpeg makes up timestamps at this rate for a stream that has none


class OpenCvConnection:
    def __init__(self, capture: cv2.VideoCapture, has_timestamps: bool) -> None:
        self._capture, self._has_timestamps = capture, has_timestamps

    def read(self) -> Picture:
        ok, image = self._capture.read()
        if not ok:
            raise LineError("stalled or disconnected")
        timestamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        return Picture(image, timestamp_s if self._has_timestamps else None)

    def close(self) -> None:
        self._capture.release()


def silence_opencv() -> None:
    """It and FFmpeg would print URLs with their passwords."""
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def open_usb(address: int | str, settings: CameraSettings, stall_s: float) -> Feed:
    name = f"camera {address}" if isinstance(address, int) else address
    return Feed(name, partial(_connect_usb, address, name, settings), stall_s)


def open_stream(url: str, settings: CameraSettings, stall_s: float) -> Feed:
    return Feed(redacted(url), partial(_connect_stream, url, settings, stall_s), stall_s)


def _connect_usb(address: int | str, name: str, settings: CameraSettings) -> OpenCvConnection:
    capture = cv2.VideoCapture(address)
    if not capture.isOpened():
        raise LineError(f"cannot open {name}: no such camera is connected, or it is in use")
    configure(capture, settings)
    log_mode(capture, name)
    return OpenCvConnection(capture, capture.getBackendName() == "V4L2")


def _connect_stream(url: str, settings: CameraSettings, stall_s: float) -> OpenCvConnection:
    options = {
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: _OPEN_TIMEOUT_MS,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: round(1000 * stall_s),
        # Each further thread holds one frame back: a steady delay, which no timestamp reveals.
        cv2.CAP_PROP_N_THREADS: 1,
    }
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [n for pair in options.items() for n in pair])
    if not capture.isOpened():
        raise LineError(f"cannot open {redacted(url)}: {why_refused(url)}")
    configure(capture, settings)  # a stream takes none, but may be checked against them
    is_rtsp = url.lower().startswith("rtsp")
    return OpenCvConnection(capture, is_rtsp or capture.get(cv2.CAP_PROP_FPS) != _INVENTED_FPS)
