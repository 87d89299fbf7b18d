"""How a γ fares on labelled frames: what both commands print and the report shows."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from runtime.model.calibration import Teaching, Threshold
from runtime.verdicts import Judgement, verdict_of

from .sample.findings import Finding
from .sample.names import Names
from .sample.scored import Scored, scores_of
from .statistics.conformal import Rate
from .statistics.localisation import Localisation
from .statistics.metrics import Measures
from .statistics.promises import Breach, Promise, promises_of
from .statistics.trade_off import TradeOff, trade_offs
from .wording import MEASURE_NAMES, RATE_NAMES, Table, aligned, trade_off_table


@dataclass(frozen=True)
class Assessment:
    title: str
    model_id: str
    threshold: Threshold
    good: list[Scored]
    defective: list[Scored]
    false_rejects: Rate | None
    unrejected: Rate | None  # of the defective frames: the misses, and those for review
    findings: list[Finding]
    cross_validated: tuple[str, ...] = ()  # of the two rates
    localisation: Localisation | None = None
    given: tuple[Path, ...] = ()  # the folders below which frames are named
    taught: Teaching = field(default_factory=Teaching)  # the lessons in force
    date: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    def below(self, *folders: Path) -> Self:
        return replace(self, given=self.given + folders)

    @property
    def gamma(self) -> float:
        return self.threshold.gamma

    @property
    def has_band(self) -> bool:
        return self.threshold.review_gamma is not None

    @property
    def frames(self) -> dict[str, list[Scored]]:
        return {"good": self.good, "defective": self.defective}

    @property
    def unit(self) -> str:
        """With no frames of its own, a threshold still knows the brightness of earlier ones."""
        frames = self.good + self.defective
        images = frames[0].result.grid if frames else self.threshold.reference.brightness
        return "parts" if images else "rows"

    @cached_property
    def names(self) -> dict[str, Names]:
        return {label: Names.of(frames, self.given) for label, frames in self.frames.items()}

    def verdict(self, frame: Scored) -> Judgement:
        return verdict_of(frame.result.log_density, self.gamma, self.threshold.review_gamma)

    def judged(self, frames: list[Scored], verdict: Judgement) -> list[Scored]:
        return [frame for frame in frames if self.verdict(frame) == verdict]

    def rate_of(self, frames: list[Scored], verdict: Judgement) -> Rate | None:
        return Rate.of(len(self.judged(frames, verdict)), len(frames)) if frames else None

    @property
    def misses(self) -> Rate | None:
        """A part for review is no miss. But cross-validation tries γ alone, with no band."""
        if "misses" in self.cross_validated:
            return self.unrejected
        return self.rate_of(self.defective, "pass")

    @property
    def rates(self) -> dict[str, Rate | None]:
        rates = {"false_rejects": self.false_rejects, "misses": self.misses}
        banded = self.frames.items() if self.has_band else ()
        return rates | {f"{label}_reviews": self.rate_of(each, "review") for label, each in banded}

    def qualifier(self, key: str) -> str:
        """What sets this one of `rates` apart from a plain count."""
        if key not in self.cross_validated:
            return ""
        return ", cross-validated" + ", before review" * (key == "misses" and self.has_band)

    @cached_property
    def kinds(self) -> dict[str, list[Scored]]:
        kinds = defaultdict(list)
        for frame in self.defective:
            kinds[self.names["defective"].kind(frame)].append(frame)
        return {kind: frames for kind, frames in kinds.items() if kind}

    @property
    def misses_by_kind(self) -> dict[str, Rate]:
        kinds = self.kinds.items()
        return {kind: Rate.of(len(self.judged(each, "pass")), len(each)) for kind, each in kinds}

    @property
    def measures(self) -> dict[str, float]:
        if not (self.good and self.defective):
            return {}
        measures = Measures.of(scores_of(self.good), scores_of(self.defective), self.gamma)
        return asdict(measures) | (asdict(self.localisation) if self.localisation else {})

    @property
    def promises(self) -> list[Promise]:
        return promises_of(self.threshold)

    @property
    def breaches(self) -> dict[str, Breach]:
        """By their keys in `rates`."""
        set_on_these = tuple(sorted(scores_of(self.good))) == self.threshold.reference.log_density
        own_parts = set_on_these or bool(self.cross_validated)
        found = {p.key: p.breach(self.rates.get(p.key), own_parts) for p in self.promises}
        return {key: breach for key, breach in found.items() if breach}

    @property
    def trade_offs(self) -> list[TradeOff]:
        return trade_offs(scores_of(self.good), scores_of(self.defective), self.gamma)

    def trade_off_table(self, gamma: str) -> Table:
        return trade_off_table(self.trade_offs, gamma, "misses" + " before review" * self.has_band)

    def as_dict(self) -> dict[str, Any]:
        return {
            "model_id": self.model_id,
            **self.threshold.model_dump(mode="json", exclude={"reference"}),
            "assessed": f"{self.date:%Y-%m-%dT%H:%M:%SZ}",
            "lessons": self.taught.listed,
            **{key: rate and asdict(rate) for key, rate in self.rates.items()},
            "misses_by_kind": {kind: asdict(rate) for kind, rate in self.misses_by_kind.items()},
            "cross_validated": self.cross_validated,
            "above_promise": {key: str(breach) for key, breach in self.breaches.items()},
            **self.measures,
            "trade_off": [asdict(row) for row in self.trade_offs],
            "findings": [asdict(finding) for finding in self.findings],
        }

    def as_table(self) -> str:
        provisional = ", provisional" if self.threshold.provisional else ""
        promises = [f"{each}; set on {each.rests_on} {each.label} parts" for each in self.promises]
        facts = [
            ["model", self.model_id],
            ["gamma", f"{self.gamma:.4f} ({self.threshold.method}{provisional})"],
            *[["taught", self.taught.in_words]] * bool(self.taught.lessons),
            *(["promise", each] for each in promises or ["no rate is promised"]),
            *(["ABOVE THE PROMISE", str(breach)] for breach in self.breaches.values()),
            *([RATE_NAMES[k], f"{r}{self.qualifier(k)}"] for k, r in self.rates.items() if r),
            *([MEASURE_NAMES[name], f"{value:.4f}"] for name, value in self.measures.items()),
        ]
        kinds = [[kind, str(rate)] for kind, rate in self.misses_by_kind.items()]
        by_kind = kinds and [["kind of defect", "misses"], *kinds]
        note = [[f"the counts by gamma and by kind are of these {self.unit}, not cross-validated"]]
        return aligned(
            facts, by_kind, self.trade_off_table("gamma"), note * bool(self.cross_validated)
        )
