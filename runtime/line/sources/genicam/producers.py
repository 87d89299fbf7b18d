"""GenTL producers, the vendors' drivers, and the cameras that they find.

A process can load a producer only once, so all its cameras share one Harvester.
"""

import functools
import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from genicam import genapi, gentl
from harvesters.core import DeviceInfo, Harvester, ImageAcquirer

from ...shots import LineError

_SEARCH_PATH = "GENICAM_GENTL64_PATH"  # the standard's; vendors' installers set it
_lock = threading.Lock()

log = logging.getLogger("gpnd")


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (genapi.GenericException, gentl.GenericException) as error:
        cause = str(error).partition(" : ")[0].rstrip(".")  # the rest is a place in C++ code
        raise LineError(f"cannot {doing}: {cause}") from None


def genicam_cameras() -> dict[str, str]:
    """Each camera's name, by its serial number."""
    with _lock:
        found = (device.property_dict for device in _search(_harvester()))
        return {each["serial_number"]: f"{each['vendor']} {each['model']}" for each in found}


def acquire(serial: str) -> ImageAcquirer:
    with _lock, ThreadPoolExecutor(1) as aside:
        devices = _search(harvester := _harvester())
        serials = [device.property_dict["serial_number"] for device in devices]
        if serial not in serials:
            found = ", ".join(map(str, serials)) or "none"
            raise LineError(f"no GenICam camera has the serial number {serial}; found: {found}")
        with explained(f"open camera {serial}, which another program may be using"):
            # On the main thread, harvesters would take Ctrl-C for itself.
            return aside.submit(harvester.create, serials.index(serial)).result()


def release(acquirer: ImageAcquirer) -> None:
    """A camera that is gone cannot be stopped, but must still be closed to be opened again."""
    with _lock:
        device = acquirer.device
        _harvester().image_acquirers.remove(acquirer)
        for step in (acquirer.stop, acquirer.destroy, device.close):
            with suppress(genapi.GenericException, gentl.GenericException):
                step()


@functools.cache
def _harvester() -> Harvester:
    unheard = logging.Logger("harvesters", logging.CRITICAL)  # it logs tracebacks of what it raises
    harvester = Harvester(logger=unheard)
    for folder in filter(None, os.environ.get(_SEARCH_PATH, "").split(os.pathsep)):
        for producer in sorted(Path(folder).glob("*.cti")):
            try:
                harvester.add_file(str(producer), check_validity=True)
            except OSError as error:
                log.warning("cannot load the GenTL producer %s", error)
    if not harvester.files:
        raise LineError(
            "there is no GenTL producer: install the camera's driver, "
            f"and set {_SEARCH_PATH} to the folder of its .cti file"
        )
    return harvester


def _search(harvester: Harvester) -> list[DeviceInfo]:
    """`update` closes every open camera, so while there is one, each interface is asked instead."""
    devices: list[DeviceInfo] = harvester.device_info_list
    if not harvester.image_acquirers:
        harvester.update()
        return devices
    devices.clear()
    for interface in harvester._ifaces:
        with suppress(gentl.GenericException):  # as when its network card is down
            interface.update_device_info_list(harvester.timeout_for_update)
            devices += (DeviceInfo(module=d, parent=interface) for d in interface.device_info_list)
    return devices
