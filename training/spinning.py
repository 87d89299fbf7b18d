"""OpenMP's threads spin while they wait for each other.

If another program has the core of the awaited one, that can make a step forty times as slow.
These are the remedies for GNU's OpenMP, which PyTorch uses on Linux. Neither changes a result.
"""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from runtime.prefetch import usable_cores

_SPINS = "1500"  # for 300,000. They outlast the gap between two operations; none at all is slower.
_LOOK_S = 0.5
_CROWDED = 0.2  # the share of its time that a thread spends waiting for a core


def shorten() -> None:
    """OpenMP reads this as PyTorch loads. The user's own choice stands."""
    if "torch" not in sys.modules and not _user_chose():
        os.environ["GOMP_SPINCOUNT"] = _SPINS


def _user_chose() -> bool:
    return os.environ.get("GOMP_SPINCOUNT", _SPINS) != _SPINS or "OMP_WAIT_POLICY" in os.environ


@contextmanager
def giving_way() -> Iterator[None]:
    """Hardly any spinning while the cores are crowded, even if PyTorch was imported first."""
    ended, waits = threading.Event(), Path(f"/proc/self/task/{threading.get_native_id()}/schedstat")
    if not _user_chose() and waits.exists():
        threading.Thread(target=_watch, args=(waits, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _watch(waits: Path, ended: threading.Event) -> None:
    waited_s, calm = _waited_s(waits), threading.Event()
    calm.set()
    while not ended.wait(_LOOK_S):
        before_s, waited_s = waited_s, _waited_s(waits)
        if waited_s - before_s < _CROWDED * _LOOK_S:
            calm.set()
        elif calm.is_set():
            _outnumber_the_cores(calm := threading.Event())
    calm.set()


def _waited_s(waits: Path) -> float:
    return int(waits.read_text().split()[1]) / 1e9


def _outnumber_the_cores(until: threading.Event) -> None:
    """With more threads than cores, even idle ones, OpenMP spins only 100 times."""
    import torch

    def idle_team() -> None:
        torch.ones(2**20)  # starts this thread's team, which lasts as long as it does
        until.wait()

    helpers = torch.get_num_threads() - 1
    for _ in range(math.ceil(usable_cores() / helpers) if helpers else 0):
        threading.Thread(target=idle_team, daemon=True).start()
