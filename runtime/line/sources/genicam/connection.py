"""One open camera."""

from contextlib import ExitStack, suppress
from functools import partial
from time import monotonic, sleep
from typing import Any

from genicam import genapi, gentl
from harvesters.util.pfnc import dict_by_ints

from ...shots import LineError, Source
from ..camera import CameraSettings, Picture, log
from ..feed import Feed
from ..triggered import HardwareTriggered, SoftwareTriggered
from .features import configure
from .pixels import Layout, can_read
from .producers import acquire, explained, release

_BUFFERS = 8
_LOOK_S = 0.001


class GenICamConnection:
    def __init__(self, serial: str, settings: CameraSettings, stall_s: float) -> None:
        self._acquirer, self._stall_s = acquire(serial), stall_s
        self._next_id: int | None = None
        with ExitStack() as undo, explained("start the camera"):
            undo.callback(self.close)
            self._nodes = self._acquirer.remote_device.node_map
            configure(self._nodes, settings)
            self._layout = _layout(self._nodes)
            self._acquirer.num_buffers = max(_BUFFERS, self._acquirer.min_num_buffers)
            self._acquirer.start()
            undo.pop_all()
        layout = self._layout
        log.info("camera %s: %dx%d, %s", serial, layout.width, layout.height, layout.format)

    def read(self) -> Picture:
        if not (picture := self.poll(self._stall_s)):
            raise LineError("no picture came")
        return picture

    def poll(self, timeout_s: float) -> Picture | None:
        """harvesters' own wait holds the interpreter's lock, which would starve the scoring."""
        end, events = monotonic() + timeout_s, self._acquirer._new_buffer_event_monitor_dict
        with explained("read from the camera"):
            while not any(queue.num_in_queue for queue in events.values()):
                if monotonic() >= end:
                    return None
                sleep(_LOOK_S)
            return self._fetch()

    def _fetch(self) -> Picture:
        buffer = self._acquirer.try_fetch(timeout=self._stall_s, is_raw=True)
        if not buffer:  # it was incomplete
            self._next_id = None if self._next_id is None else self._next_id + 1
            return Picture(None)
        try:
            return self._picture(buffer)
        finally:
            buffer.parent.queue_buffer(buffer)

    def _picture(self, buffer: gentl.Buffer) -> Picture:
        frame_id, lost, image = _told(buffer, "frame_id"), 0, None
        if frame_id is not None:  # a count that wraps or starts again has lost nothing
            lost = 0 if self._next_id is None else max(frame_id - self._next_id, 0)
            self._next_id = frame_id + 1
        if _told(buffer, "delivered_image_height") in (None, 0, self._layout.height):
            offset, padding = (_told(buffer, name) or 0 for name in ("image_offset", "padding_x"))
            image = self._layout.image(buffer.raw_buffer, offset, padding)
        return Picture(image, self._timestamp_s(buffer), frame_id, lost)

    def _timestamp_s(self, buffer: gentl.Buffer) -> float | None:
        if nanoseconds := _told(buffer, "timestamp_ns"):
            return float(nanoseconds / 1e9)
        ticks = _told(buffer, "timestamp")
        frequency = ticks and _told(self._acquirer.device.module, "timestamp_frequency")
        return ticks / frequency if frequency else None

    def fire(self) -> None:
        with explained("trigger the camera"):
            self._nodes.TriggerSoftware.execute()

    def check(self) -> None:
        with explained("reach the camera"):
            if self._nodes.TriggerMode.get_value(False, True) != "On":
                raise LineError("the camera no longer waits for triggers")

    def close(self) -> None:
        release(self._acquirer)


def _told(subject: object, fact: str) -> Any:
    """None where the camera or its producer does not say."""
    with suppress(gentl.GenericException):
        return getattr(subject, fact)


def _layout(nodes: genapi.NodeMap) -> Layout:
    """Formats go by their numbers, since older cameras have other names for them."""
    formats = nodes.PixelFormat
    standard = {n: dict_by_ints.get(formats.get_entry_by_name(n).value) for n in formats.symbolics}
    readable = {own: name for own, name in standard.items() if name and can_read(name)}
    if formats.value not in readable:
        choices = ", ".join(readable) or "none"
        raise LineError(
            f"cannot read {formats.value}; for --pixel-format the camera has: {choices}"
        )
    return Layout(readable[formats.value], nodes.Width.value, nodes.Height.value)


def open_genicam(name: str, serial: str, settings: CameraSettings, stall_s: float) -> Source:
    connect = partial(GenICamConnection, serial, settings, stall_s)
    if settings.by_software:
        return SoftwareTriggered(name, connect, stall_s)
    return (HardwareTriggered if settings.camera_trigger else Feed)(name, connect, stall_s)
