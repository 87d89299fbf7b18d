"""Where frames come from, and the choice of a source from what the user typed."""

import os
from pathlib import Path

import cv2

from ..shots import LineError, Source, redacted
from .camera import CameraSettings, open_camera
from .hot_folder.source import HotFolder
from .video import VideoFile


def open_source(
    address: int | str,
    settings: CameraSettings | None = None,
    stall_s: float = 2,
    sequence_in_name: str | None = None,
) -> Source:
    """A camera's index or device, a stream's URL, a video file, or a hot folder."""
    # Both libraries would print URLs with their passwords.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    text = str(address)
    if sequence_in_name and (text.isdecimal() or not Path(text).is_dir()):
        raise LineError("--sequence-in-name applies to a hot folder only")
    if text.isdecimal():
        return open_camera(int(text), settings, stall_s)
    if "://" in text or (path := Path(text)).is_char_device():
        return open_camera(text, settings, stall_s)
    if settings and settings != CameraSettings():
        raise LineError("camera settings apply to a camera, not to a file or a folder")
    if path.is_dir():
        return HotFolder(path, stall_s, sequence_in_name)
    if not path.exists():
        shown = redacted(text)  # it may be a URL that lacks its scheme
        raise LineError(f"{shown} is not a camera index, a URL, a video file or a folder")
    return VideoFile(path)
