"""What all cameras share, whatever their driver: their settings and their pictures."""

import logging
import math
from dataclasses import dataclass

from ...arrays import Array
from ...schema import Record
from ..shots import LineError

_TOLERANCE = 0.05  # a driver rounds a setting to its own steps

log = logging.getLogger("gpnd")


class CameraSettings(Record):
    """In the driver's own units. What is not set stays automatic."""

    width: int | None = None
    height: int | None = None
    fps: float | None = None
    pixel_format: str | None = None  # such as MJPG for USB, or Mono12p for GenICam
    exposure: float | None = None
    gain: float | None = None
    focus: float | None = None
    white_balance: float | None = None
    camera_trigger: str | None = None  # "software", or the name of an input such as Line0

    @property
    def by_software(self) -> bool:
        return (self.camera_trigger or "").lower() == "software"


@dataclass(frozen=True)
class Picture:
    image: Array | None  # a new array, or None if it did not arrive whole
    timestamp_s: float | None = None  # on the camera's clock
    frame_id: int | None = None  # the camera's own count
    lost: int = 0  # pictures that the camera took just before this one, and that never came


def confirm(name: str, wanted: float | str, got: float | str) -> None:
    """A driver may ignore a setting, or forget it when the camera is unplugged."""
    if isinstance(wanted, str) or isinstance(got, str):
        holds = wanted == got
    else:
        holds = math.isclose(wanted, got, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        wanted, got = f"{wanted:g}", f"{got:g}"
    if not holds:
        raise LineError(f"the camera was set to {name} {wanted} but reports {got}")
    log.info("camera %s: %s", name, got)
