"""Small images are decoded side by side, and large ones in turn: each takes twice its size."""

import io
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from PIL import Image

from ..frames import Frame
from ..prefetch import Budget, shares

_megapixels = Budget(20)

if sys.platform != "win32":  # the threads that held some of it are not in a fork
    os.register_at_fork(after_in_child=_megapixels.reset)


def room_for(frame: Frame) -> AbstractContextManager[None]:
    """To be held for as long as a file's pixels are."""
    if shares.get() == 1 or not isinstance(frame, str | os.PathLike | bytes):
        return nullcontext()
    return _megapixels.taking(_megapixels_in(frame) or _megapixels.units)


def _megapixels_in(file: str | os.PathLike[str] | bytes) -> int | None:
    try:
        if not isinstance(file, bytes) and not Path(file).is_file():
            return None  # a pipe can be read only once
        with Image.open(io.BytesIO(file) if isinstance(file, bytes) else Path(file)) as header:
            return header.width * header.height // 10**6 + 1
    except Exception:  # decoding it will say what is wrong
        return None
