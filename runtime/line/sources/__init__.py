"""Where frames come from, and the choice of a source from what the user typed."""

from pathlib import Path

from ...errors import needs_extra
from ..shots import LineError, Source, for_a_driver, redacted
from .camera import CameraSettings
from .hot_folder.source import HotFolder
from .opencv import open_stream, open_usb, silence_opencv
from .video import VideoFile

GENICAM = "genicam://"


def open_source(
    address: int | str,
    settings: CameraSettings | None = None,
    stall_s: float = 2,
    sequence_in_name: str | None = None,
) -> Source:
    """A USB camera's index or device, genicam://SERIAL, a stream's URL, a video or a hot folder."""
    silence_opencv()
    text, settings = str(address), settings or CameraSettings()
    if sequence_in_name and (text.isdecimal() or not Path(text).is_dir()):
        raise LineError("--sequence-in-name applies to a hot folder only")
    if text.isdecimal():
        return open_usb(int(text), settings, stall_s)
    if text.startswith(GENICAM):
        with needs_extra("genicam"):
            from .genicam.connection import open_genicam
        return open_genicam(for_a_driver(text), text.removeprefix(GENICAM), settings, stall_s)
    if "://" in text:
        return open_stream(for_a_driver(text), settings, stall_s)
    if (path := Path(text)).is_char_device():
        return open_usb(for_a_driver(text), settings, stall_s)
    if settings != CameraSettings():
        raise LineError("camera settings apply to a camera, not to a file or a folder")
    if path.is_dir():
        return HotFolder(path, stall_s, sequence_in_name)
    if not path.exists():
        shown = redacted(text)  # it may be a URL that lacks its scheme
        raise LineError(f"{shown} is not a camera index, a URL, a video file or a folder")
    return VideoFile(path)
