"""Outputs that store frames. Verdicts that have to wait for one do so on its disk."""

import pickle
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..verdicts import LineVerdict
from . import Output

WAITING_BYTES = 32_000_000  # of frames, in memory
_SPARE_DISK_BYTES = 10**9  # which parking leaves to the pictures themselves


class Waiting:
    """A verdict in a queue."""

    def __init__(self, verdict: LineVerdict, is_minor: bool) -> None:
        self.is_minor, self.nbytes = is_minor, verdict.nbytes
        self._place: LineVerdict | IO[bytes] = verdict
        self._moving = threading.Lock()
        self._is_taken = False

    def park(self, folder: Path) -> None:
        """In a file with no name, which a kill leaves nothing of. Failing that, it stays here."""
        with self._moving, suppress(Exception):
            if not self._is_taken and shutil.disk_usage(folder).free > _SPARE_DISK_BYTES:
                file = tempfile.TemporaryFile(dir=folder, prefix=".gpnd-")  # noqa: SIM115
                weakref.finalize(self, file.close)
                pickle.dump(self._place, file, protocol=5)  # which copies no array
                file.flush()
                self._place, self.nbytes = file, 0

    def take(self) -> LineVerdict:
        with self._moving:
            self._is_taken = True
        if isinstance(self._place, LineVerdict):
            return self._place
        self._place.seek(0)
        verdict: LineVerdict = pickle.load(self._place)
        return verdict


class PictureOutput(Output[Waiting]):
    """Its queue holds as many large frames as small ones, and in no more memory."""

    patience_s = 15  # a busy PC takes several seconds to encode 20 megapixels

    def __init__(
        self,
        name: str,
        write: Callable[[LineVerdict], None],
        wants: Callable[[LineVerdict], bool],
        capacity: int,
        folder: Path,
        is_minor: Callable[[LineVerdict], bool] = lambda _: False,
    ) -> None:
        def select(verdict: LineVerdict) -> Waiting | None:
            return Waiting(verdict.packed(), is_minor(verdict)) if wants(verdict) else None

        super().__init__(
            name, lambda w: write(w.take()), select, capacity, lambda w: w.is_minor, gives_way=True
        )
        self._folder = folder

    def _enqueue(self, item: Waiting) -> None:
        with self._queue.mutex:
            held = sum(each.nbytes for each in self._queue.queue)
        if self.backlog and held + item.nbytes > WAITING_BYTES:  # the loop waits for no disk
            threading.Thread(target=item.park, args=[self._folder], daemon=True).start()
        super()._enqueue(item)
