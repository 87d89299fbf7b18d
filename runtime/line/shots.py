"""What a source gives, and what every source can do."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from time import monotonic
from typing import Literal

from ..allocator import LARGE_BYTES
from ..arrays import Array
from ..errors import GpndError
from ..explain.text import is_unicode
from ..inputs.decoding import decode_image

Clock = Callable[[], float]  # seconds that never go back; tests bring their own


class LineError(GpndError):
    """A source cannot be opened, or a listener cannot start."""


@dataclass(frozen=True)
class Shot:
    """A frame, or the reason why there is none.

    It was taken between `not_before` and `arrived`, both on the monotonic clock.
    """

    source: str
    number: int  # counts the source's frames from 1, the dropped ones too
    image: Array | None = None
    error: str | None = None
    not_before: float = field(default_factory=monotonic)
    arrived: float = field(default_factory=monotonic)
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    backlog: bool = False  # an old picture, which says nothing of the part now in view
    sequence: int | None = None  # of its trigger, if the camera says so
    frame_id: int | None = None  # the camera's own count, if it tells it
    camera_time_s: float | None = None  # on the camera's own clock
    content: bytes | None = field(default=None, repr=False)  # of its file, even a broken one
    fingerprint: str | None = None  # of that file's name and bytes, which a restart leaves alone
    is_as_filed: bool = False  # `image` is just what `content` decodes to
    is_packed: bool = False  # it has a frame but no `image`, so ask `pixels`

    def packed(self) -> "Shot":
        """For keeping: without a large image that its file can give again."""
        if self.is_as_filed and self.image is not None and self.image.nbytes > LARGE_BYTES:
            return replace(self, image=None, is_packed=True)
        return self

    def pixels(self) -> Array | None:
        return decode_image(self.content) if self.is_packed and self.content else self.image

    @property
    def has_frame(self) -> bool:
        return self.is_packed or self.image is not None

    @property
    def nbytes(self) -> int:
        return len(self.content or b"") + (0 if self.image is None else self.image.nbytes)


class Source:
    """Frames from somewhere. Use it in a `with` block."""

    name: str
    live = True
    ended = False
    dropped = 0
    reuses_buffer = True  # as camera SDKs do, which write the next frame over this one
    # How a frame is matched to its trigger: by "time" if the camera runs freely, by "order" if it
    # takes one picture for each trigger, and by "sequence" if it also numbers them.
    paired_by: Literal["time", "order", "sequence"] = "time"

    def get(self, timeout_s: float) -> Shot | None:
        """The next shot, or None if none comes in time."""
        raise NotImplementedError

    def outage(self, latest: Shot | None) -> str | None:
        """Why no frames can come at present, given the latest shot."""
        return latest.error if latest else None

    @property
    def arriving(self) -> int:
        """How many new pictures have begun to arrive, and have not been given yet."""
        return 0

    def expect_triggers(self) -> None:
        """Called once, before the first trigger."""

    def on_trigger(self) -> None:
        """Called at each trigger, on the thread that heard it."""

    def close(self) -> None:
        """Release the camera or file."""

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def for_a_driver(address: str) -> str:
    """OpenCV crashes on text that is not UTF-8."""
    if not is_unicode(address):
        raise LineError(f"cannot open {redacted(address)}: its name is not text in UTF-8")
    return address


def redacted(url: str) -> str:
    """Without its user, password, query, or any secret that a camera takes in the path."""
    scheme, rest = url.split("://", 1) if "://" in url else ("", url)
    user, at, place = rest.rpartition("@")
    if "?" in user or "=" in user:  # that @ may be inside a password in the query
        place = ""
    place = re.sub(r"(?is)(\?|(pass\w*|pwd|token|secret|key|auth\w*)=).*", r"\1***", place)
    return f"{scheme and scheme + '://'}{at and '***@'}{place}"
