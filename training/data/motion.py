"""How much the parts move and turn from photo to photo."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Motion:
    """Half the range of the poses."""

    shift: float = 0  # share of a side
    rotation: float = 0  # degrees
