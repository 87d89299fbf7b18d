"""Once glibc has freed a large block, each thread keeps blocks of that size for itself.

That is fast for ordinary frames. With large ones it leaves some 50 MB lying idle.
"""

import ctypes
import platform
import threading
from functools import cache

LARGE_BYTES = 16_000_000  # of a frame's pixels

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_KEPT = 2**21
_ours = threading.Event()


def own_the_process() -> None:
    """For our commands. A program that imports this package keeps its allocator as it is."""
    _ours.set()


def note_frame(nbytes: int) -> None:
    if nbytes > LARGE_BYTES and _ours.is_set():
        _give_large_blocks_back()


@cache
def _give_large_blocks_back() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_KEPT)
