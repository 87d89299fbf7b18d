"""A recording's frames, judged side by side and ahead of their turn."""

from collections.abc import Iterable, Iterator, Mapping

from ..prefetch import side_by_side
from ..result import Fault, Result
from .cameras import Cameras, Sighted
from .models import Models

Outcomes = Mapping[str, Result | Fault]  # for each view

_BYTES_FOR_WORKERS = 2**25  # in frames; as many again wait for them


def replay_workers(cameras: Cameras, models: Models) -> int:
    """1 unless every frame of a recording is judged, and the first has shown their size."""
    shot = next(iter(cameras)).latest
    if cameras.live or not (cameras.may_repeat and models.ready and shot) or shot.image is None:
        return 1
    fitting = max(1, _BYTES_FOR_WORKERS // max(1, shot.image.nbytes))
    return min(fitting, *(scorer.workers for scorer in models.scorers.values()))


class Judged:
    def __init__(self, models: Models, sighted: Sighted) -> None:
        self._models, self._basis, self.sighted = models, models.basis, sighted
        self._outcomes = models.judge(sighted.shots)

    def outcomes(self) -> Outcomes:
        """After a changeover or a calibration since, it is judged again."""
        stands = self._basis == self._models.basis
        return self._outcomes if stands else self._models.judge(self.sighted.shots)


def judged_ahead(models: Models, sightings: Iterable[Sighted], workers: int) -> Iterator[Judged]:
    return side_by_side(lambda sighted: Judged(models, sighted), sightings, workers)
