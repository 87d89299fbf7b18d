"""A camera's settings, under the names of GenICam's Standard Features Naming Convention."""

from typing import Any

from genicam import genapi

from ...shots import LineError
from ..camera import CameraSettings, confirm
from .producers import explained

# Each setting's feature, then its name in older cameras; and what must be switched for it first.
# A format bounds the size, and the exposure bounds the rate, so they are set in this order.
_FEATURES: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
    "pixel_format": (("PixelFormat",), {}),
    "width": (("Width",), {}),
    "height": (("Height",), {}),
    "exposure": (
        ("ExposureTime", "ExposureTimeAbs"),
        {"ExposureAuto": "Off", "ExposureMode": "Timed"},
    ),
    "gain": (("Gain", "GainRaw"), {"GainSelector": "All", "GainAuto": "Off"}),
    "fps": (
        ("AcquisitionFrameRate", "AcquisitionFrameRateAbs"),
        {"AcquisitionFrameRateEnable": "1"},
    ),
}
_STREAMING = {"AcquisitionMode": "Continuous", "TriggerSelector": "FrameStart"}


def configure(nodes: genapi.NodeMap, settings: CameraSettings) -> None:
    """Set everything, and only then read it back: one setting can undo another."""
    wanted = settings.model_dump(exclude_none=True, exclude={"camera_trigger"})
    if others := sorted(wanted.keys() - _FEATURES.keys()):
        raise LineError(f"a GenICam camera takes no {others[0]}: set it with the vendor's program")
    _switch(nodes, _STREAMING | {"TriggerMode": "Off"})  # an earlier run may have left it on
    written = {}
    for name, (features, switches) in _FEATURES.items():
        if name in wanted:
            _switch(nodes, switches)
            written[name] = _write(nodes, features, wanted[name])
    if source := "Software" if settings.by_software else settings.camera_trigger:
        wanted |= {"camera_trigger": source, "trigger mode": "On"}
        written["camera_trigger"] = _write(nodes, ("TriggerSource",), source)
        written["trigger mode"] = _write(nodes, ("TriggerMode",), "On")
    for name, node in written.items():
        confirm(name, wanted[name], node.get_value(False, True))  # from the camera, not the cache


def _node(nodes: genapi.NodeMap, *features: str) -> Any:
    """The first of them that the camera has, or None."""
    present = (nodes.get_node(feature) for feature in features if nodes.has_node(feature))
    return next(filter(genapi.is_available, present), None)


def _switch(nodes: genapi.NodeMap, switches: dict[str, str]) -> None:
    """Those that the camera has."""
    for feature, value in switches.items():
        node = _node(nodes, feature)
        if node and genapi.is_writable(node) and value in getattr(node, "symbolics", [value]):
            node.from_string(value)


def _write(nodes: genapi.NodeMap, features: tuple[str, ...], value: float | str) -> Any:
    if not (node := _node(nodes, *features)):
        raise LineError(f"the camera has no {features[0]} to set")
    text = value if isinstance(value, str) else f"{value:.15g}"
    if text not in (offered := getattr(node, "symbolics", [text])):
        raise LineError(f"the camera's {features[0]} cannot be {text}, only {', '.join(offered)}")
    with explained(f"set the camera's {features[0]} to {text}"):
        if node.to_string() != text:  # it may be fixed at that
            node.from_string(text)
    return node
