"""A recording."""

import logging
from pathlib import Path

import cv2

from ..shots import LineError, Shot, Source, for_a_driver

log = logging.getLogger("gpnd")


class VideoFile(Source):
    """Every frame, and then the end."""

    live = reuses_buffer = False

    def __init__(self, path: Path) -> None:
        self.name, self._count = str(path), 0
        self._capture = cv2.VideoCapture(for_a_driver(str(path.absolute())), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise LineError(f"cannot open {path}: it is damaged, or is not a video")

    def get(self, timeout_s: float) -> Shot | None:
        ok, image = self._capture.read()
        if ok:
            self._count += 1
            return Shot(self.name, self._count, image)
        self.ended, stated = True, self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        error = f"the video breaks off after {self._count} of {stated:.0f} frames"
        if self._count and self._count >= 0.98 * stated - 2:  # some containers only estimate it
            if self._count < stated:
                log.warning("%s, unless its header overstates them", error)
            return None
        return Shot(self.name, self._count + 1, error=error)

    def close(self) -> None:
        self._capture.release()
