"""What scoring a frame gives: a result, or a fault."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .arrays import Array, Floats
from .errors import FrameError
from .explain.heatmap import HeatGrid, Region
from .frames import Frame
from .verdicts import Judgement, is_flagged, verdict_of


class Terms(NamedTuple):
    """`log_density` by the weighted terms of Eq. 5; they add up to it."""

    latent: float  # log p(z), and the parts that judge places, the whole frame and taught defects
    volume: float  # −Σ log S
    perpendicular: float  # log p⊥


@dataclass(frozen=True)
class Result:
    source: str
    log_density: float  # higher is more normal
    gamma: float
    provisional: bool  # γ is export's first guess, not yet a site's calibration
    p_value: float | None  # the share of good frames that score this low, if known
    terms: Terms
    model_id: str
    stages_ms: dict[str, float] = field(repr=False)  # in a batch, this frame's share
    brightness: float | None = None
    sharpness: float | None = None
    columns: dict[str, float] | None = None  # a row's largest shares of the novelty
    parts: dict[str, float] = field(default_factory=dict)  # `log_density` by what was judged
    suspect: str | None = field(default=None, repr=False)  # the `reason`, were it to be rejected
    grid: HeatGrid | None = field(default=None, repr=False, compare=False)
    review_gamma: float | None = None  # from γ up to this score, the verdict is "review"
    likeness: str | None = field(default=None, repr=False)  # `resembles`, were it to be rejected

    @property
    def verdict(self) -> Judgement:
        return verdict_of(self.log_density, self.gamma, self.review_gamma)

    @property
    def reason(self) -> str | None:
        """The one of `parts` that kept the frame from passing."""
        return self.suspect if is_flagged(self.verdict) else None

    @property
    def resembles(self) -> str | None:
        """The taught kind of defect that a frame which did not pass looks like, if any."""
        return self.likeness if is_flagged(self.verdict) else None

    @property
    def latency_ms(self) -> float:
        return sum(self.stages_ms.values())

    @cached_property
    def heatmap(self) -> Floats | None:
        """(H, W) float32 in the frame's coordinates: 1 at γ, higher is worse. None for a row."""
        return self.grid.enlarged() if self.grid else None

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        """None for a pass; for any other image at least one, worst first."""
        return self.grid.regions() if self.grid and is_flagged(self.verdict) else ()

    def at_gamma(self, gamma: float) -> "Result":
        """The same frame under another γ. With a review band, it still needs `review_gamma`."""
        grid = self.grid and self.grid.raised(gamma - self.gamma)
        return replace(self, gamma=gamma, grid=grid)

    def overlay(self, frame: Frame, *, max_side: int | None = None) -> Array:
        """The scored frame (a path, bytes or a BGR array) with its heat and regions, as BGR."""
        if self.grid is None:
            raise FrameError("a row has no picture")
        return self.grid.overlay(frame, self.regions, max_side)

    def as_dict(self) -> dict[str, Any]:
        """Plain values, as in a JSON line."""
        regions = [dict(vars(region)) for region in self.regions]
        return {
            "source": self.source,
            "verdict": self.verdict,
            "log_density": self.log_density,
            "gamma": self.gamma,
            "review_gamma": self.review_gamma,
            "provisional": self.provisional,
            "p_value": self.p_value,
            "terms": self.terms._asdict(),
            "parts": self.parts,
            "reason": self.reason,
            "resembles": self.resembles,
            **({"regions": regions} if self.grid else {"columns": self.columns}),
            "model_id": self.model_id,
            "latency_ms": round(self.latency_ms, 3),
        }


@dataclass(frozen=True)
class Fault:
    """A frame that could not be judged. It is never a pass."""

    source: str
    error: str
    gamma: float | None = None
    model_id: str | None = None
    verdict: Literal["error"] = "error"

    def as_dict(self) -> dict[str, Any]:
        return {"source": self.source, "verdict": self.verdict, "log_density": None} | asdict(self)
