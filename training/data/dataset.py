"""Training data after its first reading: known, split, and ready to be read again in part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from runtime.frames import Prepared
from runtime.inputs.quality import Gates
from runtime.scoring.design import Preprocessing

from .motion import Motion
from .split import Split


@dataclass(frozen=True)
class Dataset:
    """Holds no frame, so its memory does not grow with their size."""

    preprocessing: Preprocessing
    split: Split
    digests: list[str]  # of every frame
    load: Callable[[Sequence[int]], Iterator[Prepared]]  # these frames, in this order
    gates: Gates = field(default_factory=Gates)
    families: list[int] = field(default_factory=list)  # of every frame; copies of a photo share one
    motion: Motion = field(default_factory=Motion)
    known_good: frozenset[int] = frozenset()  # frames that the user vouches for; all in `train`
    exposure: float = 1  # the median image's
