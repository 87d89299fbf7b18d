"""A folder that a camera drops images into."""

import logging
import re
import threading
import time
from itertools import islice
from pathlib import Path

from ....arrays import Array
from ....errors import FrameError
from ....inputs.decoding import decode_image, read_content
from ...shots import Clock, LineError, Shot, Source
from .arrivals import Arrival, Arrivals
from .contents import Contents, fingerprint
from .listing import stamp_of

_POLL_S = 0.05
_SETTLE_S = 0.25
_OLD_TRIED = 8  # files of the backlog at a time, so that an unfinished one holds up no others

log = logging.getLogger("gpnd")


class HotFolder(Source):
    """Every image below the folder once, and again if it is rewritten. New ones go first.

    A file is read once it has stopped changing. If it looks unfinished, its writer may only have
    paused, so it is taken as it is only after `stall_s` without a change.
    """

    reuses_buffer = False

    def __init__(
        self,
        folder: Path,
        stall_s: float = 2,
        sequence_in_name: str | None = None,
        clock: Clock = time.monotonic,
    ) -> None:
        self.name, self._stall_s, self._clock = str(folder), stall_s, clock
        self.paired_by = "sequence" if sequence_in_name else "order"
        self._pattern = _name_pattern(sequence_in_name) if sequence_in_name else None
        self._arrivals, self._lock = Arrivals(folder, clock), threading.Lock()
        self._contents = Contents()
        self._count, self._gives_backlog = 0, True
        self._outage: str | None = None
        self._next_report = self._next_look = clock()
        self._arrivals.look()

    def outage(self, latest: Shot | None) -> str | None:
        return self._outage

    @property
    def arriving(self) -> int:
        return len(self._arrivals.new)

    def expect_triggers(self) -> None:
        self._gives_backlog = False

    def on_trigger(self) -> None:
        """What is there now was not taken for this trigger; what comes later may have been."""
        self._look()

    def get(self, timeout_s: float) -> Shot | None:
        end = self._clock() + timeout_s
        while True:
            if self._clock() >= self._next_look:
                self._look()
            shot = self._report_outage() if self._outage else self._take()
            if shot or self._clock() >= end:
                return shot
            time.sleep(_POLL_S)

    def _look(self) -> None:
        with self._lock:
            self._next_look = self._clock() + _POLL_S / 2
            try:
                old_files, self._outage = self._arrivals.look(), None
            except OSError as error:
                old_files, self._outage = 0, f"cannot list it: {error.strerror}"
            if not self._gives_backlog:
                self._skip_backlog(old_files)

    def _skip_backlog(self, newly_found: int) -> None:
        self._arrivals.skip_backlog()
        if newly_found:
            self.dropped += newly_found
            log.warning("%d old files in %s answer no trigger", newly_found, self.name)

    def _report_outage(self) -> Shot | None:
        if self._clock() < self._next_report:
            return None
        self._next_report = self._clock() + self._stall_s
        return Shot(self.name, self._count, error=self._outage)

    def _take(self) -> Shot | None:
        with self._lock:
            old = islice(self._arrivals.old.values(), _OLD_TRIED)
            for arrival in [*self._arrivals.new.values(), *old]:
                if self._has_settled(arrival) and (shot := self._read(arrival)):
                    self._arrivals.take(arrival)
                    return shot
        return None

    def _has_settled(self, arrival: Arrival) -> bool:
        stamp, now = stamp_of(arrival.path), self._clock()
        if stamp and stamp != arrival.stamp:
            arrival.stamp, arrival.changed = stamp, now
        elif not stamp and (arrival.is_old or now - arrival.changed > self._stall_s):
            self._arrivals.forget(arrival)  # deleted; a renamed file is found again before this
            self.dropped += not arrival.is_old
        return stamp is not None and now - arrival.changed >= _SETTLE_S

    def _read(self, arrival: Arrival) -> Shot | None:
        """None if it may still be being written."""
        content, error = b"", None
        image: Array | None = None
        try:
            image = decode_image(content := read_content(arrival.path))
            is_whole = not self._contents.looks_unfinished(arrival.path, content, image)
        except (FrameError, OSError) as fault:
            error, is_whole = str(fault), False
        now = self._clock()
        if stamp_of(arrival.path) != arrival.stamp:
            return None
        if not is_whole and now - arrival.changed < self._stall_s:
            return None
        self._count += 1
        is_repeat = self._contents.take(arrival, content, is_whole)
        return Shot(
            arrival.path,
            self._count,
            image,
            error,
            arrival.not_before,
            now,
            backlog=arrival.is_old or is_repeat,
            sequence=self._sequence(arrival.path),
            content=content or None,
            fingerprint=fingerprint(arrival.path, content),
            is_as_filed=True,
        )

    def _sequence(self, path: str) -> int | None:
        found = self._pattern and self._pattern.fullmatch(Path(path).name)
        return int(found[1]) if found else None


def _name_pattern(text: str) -> re.Pattern[str]:
    """`{sequence}` stands for a whole number, and `*` for anything."""
    if text.count("{sequence}") != 1:
        raise LineError(
            "expected --sequence-in-name with one {sequence}, as in part_{sequence}.png"
        )
    before, after = (
        ".*".join(map(re.escape, side.split("*"))) for side in text.split("{sequence}")
    )
    return re.compile(rf"{before}(?<![0-9])([0-9]+)(?![0-9]){after}", re.IGNORECASE)
