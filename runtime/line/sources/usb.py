"""USB cameras' settings, through OpenCV's drivers: V4L2 on Linux and DirectShow on Windows."""

import sys
from pathlib import Path

import cv2

from ..shots import LineError
from .camera import CameraSettings, confirm, log

_V4L2_DEVICES = Path("/sys/class/video4linux")
_V4L2_MANUAL_EXPOSURE = 1  # every other automatic control is off at 0
_OVERSIZE = 10_000  # a driver takes its size nearest to the one asked for
_USUAL_ASPECTS = (16 / 9, 4 / 3, 16 / 10, 5 / 4, 1)
_MOST_INDICES = 10

_WIDTH, _HEIGHT = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
_STREAM = {"width": _WIDTH, "height": _HEIGHT, "fps": cv2.CAP_PROP_FPS}


def usb_cameras() -> dict[str, str]:
    """Each camera's name, by its address. Only Linux tells them without opening the camera."""
    if sys.platform != "linux":
        return {str(n): "" for n in range(_MOST_INDICES) if cv2.VideoCapture(n).isOpened()}
    return {
        f"/dev/{device.name}": (device / "name").read_text(errors="replace").strip()
        for device in sorted(_V4L2_DEVICES.glob("video*"))
        if int((device / "index").read_text()) == 0  # a camera's further devices give no pictures
    }


def configure(capture: cv2.VideoCapture, settings: CameraSettings) -> None:
    """Set everything, and only then read it back: one setting can undo another."""
    if settings.camera_trigger:
        raise LineError("--camera-trigger needs a GenICam camera")
    controls, wanted = _controls(capture.getBackendName()), settings.model_dump(exclude_none=True)
    _set_format(capture, settings.pixel_format)  # it decides which sizes and rates there are
    _set_size(capture, settings.width, settings.height)
    if settings.fps is not None:
        capture.set(cv2.CAP_PROP_FPS, settings.fps)
    _set_format(capture, settings.pixel_format)  # DirectShow forgets it with each size or rate
    for name, (key, automatic) in controls.items():
        if name in wanted:
            for switch, off in automatic.items():
                capture.set(switch, off)
            capture.set(key, wanted[name])
    keys = _STREAM | {name: key for name, (key, _) in controls.items()}
    for name, value in wanted.items():
        confirm(name, value, capture.get(keys[name]) if name in keys else _format(capture))


def log_mode(capture: cv2.VideoCapture, name: str) -> None:
    width, height, fps = map(capture.get, _STREAM.values())
    log.info("%s: %dx%d, %s, %g frames a second", name, width, height, _format(capture), fps)


def _controls(driver: str) -> dict[str, tuple[int, dict[int, int]]]:
    """Each setting's property, and how to switch its automatic control off."""
    manual = _V4L2_MANUAL_EXPOSURE if driver == "V4L2" else 0
    warmth = cv2.CAP_PROP_WHITE_BALANCE_BLUE_U if driver == "DSHOW" else cv2.CAP_PROP_WB_TEMPERATURE
    return {
        "exposure": (cv2.CAP_PROP_EXPOSURE, {cv2.CAP_PROP_AUTO_EXPOSURE: manual}),
        "gain": (cv2.CAP_PROP_GAIN, {}),
        "focus": (cv2.CAP_PROP_FOCUS, {cv2.CAP_PROP_AUTOFOCUS: 0}),
        "white_balance": (warmth, {cv2.CAP_PROP_AUTO_WB: 0}),
    }


def _set_format(capture: cv2.VideoCapture, name: str | None) -> None:
    if name is None:
        return
    if len(name) > 4 or not name.isascii():
        raise LineError(f"expected a pixel format of up to four letters, such as MJPG, got {name}")
    capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(name.ljust(4).encode(), "little"))


def _format(capture: cv2.VideoCapture) -> str:
    code = int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32
    return code.to_bytes(4, "little").decode("ascii", "replace").strip(" \0")


def _set_size(capture: cv2.VideoCapture, width: int | None, height: int | None) -> None:
    """Drivers take no side without the other, and OpenCV opens a V4L2 camera at 640x480."""
    if width and height:
        _ask_size(capture, width, height)
    elif width or height:
        _find_size(capture, width, height)
    elif capture.getBackendName() == "V4L2":
        _ask_size(capture, _OVERSIZE, _OVERSIZE)


def _find_size(capture: cv2.VideoCapture, width: int | None, height: int | None) -> None:
    """One with the given side, and if possible with the shape of the camera's largest."""
    largest = _ask_size(capture, _OVERSIZE, _OVERSIZE)
    for aspect in (max(largest[0], 1) / max(largest[1], 1), *_USUAL_ASPECTS):
        size = (width, width / aspect) if width else ((height or 0) * aspect, height or 0)
        got_width, got_height = _ask_size(capture, *size)
        if got_width == width or got_height == height:
            return


def _ask_size(capture: cv2.VideoCapture, width: float, height: float) -> tuple[float, float]:
    capture.set(_WIDTH, round(width))
    capture.set(_HEIGHT, round(height))
    return capture.get(_WIDTH), capture.get(_HEIGHT)
