"""onnxruntime reports to Microsoft unless it is told otherwise before its first import."""

import logging
import os
import sys

_SWITCH = "ORT_DISABLE_TELEMETRY"


def switch_off() -> None:
    """After a host's own import, only the events about sessions and models can be stopped."""
    if "onnxruntime" in sys.modules and os.environ.get(_SWITCH) != "1":
        logging.getLogger("gpnd").warning(
            "onnxruntime was imported first and has started its telemetry, which keeps a device id "
            "and uses the network: import %s before it, or set %s=1",
            __package__,
            _SWITCH,
        )
    os.environ[_SWITCH] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
