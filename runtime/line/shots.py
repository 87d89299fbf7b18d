"""What a source gives, and what every source can do."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import monotonic

from ..arrays import Array
from ..errors import GpndError


class LineError(GpndError):
    """A source cannot be opened, or a listener cannot start."""


@dataclass(frozen=True)
class Shot:
    """A frame, or the reason why there is none."""

    source: str
    number: int  # counts the source's frames from 1, the dropped ones too
    image: Array | None = None
    error: str | None = None
    not_before: float = field(default_factory=monotonic)  # its fetching began then
    arrived: float = field(default_factory=monotonic)
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def backlog(self) -> bool:
        """It was there before the station started, so it says nothing of the part now in view."""
        return not self.not_before


class Source:
    """Frames from somewhere. Use it in a `with` block."""

    name: str
    live = True
    ended = False
    dropped = 0

    def get(self, timeout_s: float) -> Shot | None:
        """The next shot, or None if none comes in time."""
        raise NotImplementedError

    def close(self) -> None:
        """Release the camera or file."""

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def redacted(url: str) -> str:
    """Without its user, password, query, or any secret that a camera takes in the path."""
    scheme, rest = url.split("://", 1) if "://" in url else ("", url)
    user, at, place = rest.rpartition("@")
    if "?" in user or "=" in user:  # that @ may be inside a password in the query
        place = ""
    place = re.sub(r"(?is)(\?|(pass\w*|pwd|token|secret|key|auth\w*)=).*", r"\1***", place)
    return f"{scheme and scheme + '://'}{at and '***@'}{place}"
