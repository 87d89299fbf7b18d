"""Each alarm in an operator's words: what happened, and what to check."""

from typing import NamedTuple


class Advice(NamedTuple):
    what: str
    check: str


_DISK = "Check that the disk has room, and can be written to."
_LOAD = "Check that the PC is not overloaded."
_BROKER = "Check the network cable, and that the MQTT broker runs and accepts this station."

_ADVICE = {
    "source": Advice(
        "No pictures are coming",
        "Check the camera's power and cable, or the folder's share. It reconnects by itself.",
    ),
    "frames": Advice(
        "Five pictures in a row could not be judged",
        "Check the lamp, the lens and the camera's settings. A good picture clears this.",
    ),
    "picking": Advice(
        "Pictures cannot be matched to their parts",
        "Check the light, the part sensor and the camera's trigger, and clear the belt.",
    ),
    "model": Advice(
        "No product is loaded",
        "Choose the product. If it does not load, have its model's folder checked.",
    ),
    "hung": Advice(
        "The station has stopped working",
        "Check that the PC is not overloaded, and restart the station if this stays.",
    ),
    "reject_run": Advice(
        "Part after part is rejected",
        "Look at the rejects. If they are good, check the product, the lens and the lamp.",
    ),
    "moved": Advice(
        "The camera or the fixture has moved",
        "Check the camera's mount and the guides. If the move is meant, calibrate on new photos.",
    ),
    "drift": Advice(
        "The pictures have changed since calibration",
        "Clean the lens, and check the lamp, the focus and whether the material is new.",
    ),
    "provisional": Advice(
        "The reject limit is only a first guess",
        "Have it calibrated on this line's good parts, with gpnd-calibrate.",
    ),
    "calibration": Advice(
        "The new calibration cannot be used",
        "Have calibration.json copied or made again. The earlier limit holds until then.",
    ),
    "record": Advice("Verdicts are not being recorded", _DISK),
    "pictures": Advice(
        "Pictures are not being recorded",
        "Check that the disk and the record's cap have room, and that parts do not come too fast.",
    ),
    "rejects": Advice("Pictures of rejects are not being saved", _DISK),
    "broker": Advice("There is no connection to the MQTT broker", _BROKER),
    "mqtt": Advice("Verdicts are not reaching the MQTT broker", _BROKER),
    "stdout": Advice(
        "Verdicts are not being printed",
        "Check the file or the program that takes the station's output.",
    ),
    "http": Advice("Some verdicts are missing from this page", _LOAD),
    "overload": Advice("Images come faster than they can be judged", _LOAD),
    "scorer": Advice("The model cannot be run", "Check the GPU and the memory, and restart."),
}


def advice_on(alarm: str) -> Advice:
    """An alarm that is not listed is that of a user's own output."""
    other = Advice(f"Verdicts are not reaching {alarm}", "Check that output and its connection.")
    return _ADVICE.get(alarm, other)
