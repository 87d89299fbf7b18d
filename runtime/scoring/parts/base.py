"""What every part of the score can do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...arrays import Floats
from ...schema import Record
from ..kinds import Patches


@dataclass(frozen=True)
class Finding:
    """What a part adds to a frame's log density: about 0 for a good frame, and less for a bad."""

    log_density: float
    by_cell: Callable[[], Floats] | None = None  # the same for each of P cells, if it has a where
    everywhere: bool = False  # it concerns the frame as a whole
    allowance: float = 0  # is added to every cell's log density, in a variant that is harder


Judge = Callable[[Floats], Finding]  # of a frame's (P, m) cells


class Part(Record):
    name: str

    @property
    def files(self) -> tuple[str, ...]:
        """Its own files in the model folder."""
        return ()

    def open(self, design: Patches, files: Mapping[str, bytes]) -> Judge:
        raise NotImplementedError
