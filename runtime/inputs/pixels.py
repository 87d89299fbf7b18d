"""OpenCV's decoders. From bytes they hold the pixels twice, and from a file only once."""

import io
import math
import os
import sys
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array

LARGE_PIXELS = 4_000_000  # from here on, a second copy of a frame counts

_DESCRIPTORS = Path("/proc/self/fd")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"


def decoded(file: io.BytesIO, size: tuple[int, int], *, grey: bool) -> Array | None:
    """At the file's own depth, or None if it is damaged. This may close `file`."""
    flags = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR)
    if math.prod(size) >= LARGE_PIXELS and not _may_be_cut_short(file.getvalue()):
        with suppress(OSError):
            return _in_place(file, flags)
    return cv2.imdecode(np.frombuffer(file.getvalue(), np.uint8), flags)


def _may_be_cut_short(content: bytes) -> bool:
    """Given such a JPEG as a file, OpenCV would paint what is missing grey."""
    return content.startswith(_JPEG_START) and not content.endswith(_JPEG_END)


def _in_place(file: io.BytesIO, flags: int) -> Array | None:
    """Through a file in memory, which nothing can change meanwhile. OSError if there is none."""
    if sys.platform != "linux" or not hasattr(os, "memfd_create"):
        raise OSError("this system has no files in memory")
    with os.fdopen(os.memfd_create("image"), "wb") as copy:
        path = _DESCRIPTORS / str(copy.fileno())
        path.write_bytes(file.getvalue())
        file.close()
        return cv2.imread(str(path), None, flags)
