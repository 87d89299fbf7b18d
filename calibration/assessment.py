"""How a γ fares on labelled frames: what both commands print and the report shows."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from runtime.explain.text import printable
from runtime.model.calibration import Threshold

from .sample.findings import Finding
from .sample.scored import Scored, scores_of
from .statistics.conformal import Rate
from .statistics.localisation import Localisation
from .statistics.metrics import Measures

MEASURE_NAMES = {
    "auroc": "AUROC",
    "f1": "F1 (good parts as positives)",
    "fpr_at_95_tpr": "FPR at 95% TPR",
    "detection_error": "detection error",
    "aupr_in": "AUPR in",
    "aupr_out": "AUPR out",
    "pixel_auroc": "pixel AUROC",
    "aupro": "AUPRO",
}


@dataclass(frozen=True)
class Assessment:
    title: str
    model_id: str
    threshold: Threshold
    good: list[Scored]
    defective: list[Scored]
    false_rejects: Rate | None
    misses: Rate | None
    findings: list[Finding]
    cross_validated: tuple[str, ...] = ()  # of the two rates
    localisation: Localisation | None = None

    @property
    def gamma(self) -> float:
        return self.threshold.gamma

    @property
    def misses_by_kind(self) -> dict[str, Rate]:
        missed = defaultdict(list)
        for frame in self.defective:
            missed[frame.kind].append(frame.passes(self.gamma))
        return {kind: Rate.of(sum(each), len(each)) for kind, each in missed.items() if kind}

    @property
    def measures(self) -> dict[str, float]:
        if not (self.good and self.defective):
            return {}
        measures = Measures.of(scores_of(self.good), scores_of(self.defective), self.gamma)
        return asdict(measures) | (asdict(self.localisation) if self.localisation else {})

    @property
    def promise(self) -> str:
        rate, confidence = self.threshold.false_reject, self.threshold.confidence
        sure = f"with {100 * confidence:g}% confidence" if confidence else "on average"
        if missed := self.threshold.miss_rate:
            return f"at most {100 * missed:.3g}% of defective parts are missed, {sure}"
        if rate is None:
            return "no false-reject rate is promised"
        return f"at most {100 * rate:.3g}% of good parts are rejected, {sure}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "model_id": self.model_id,
            **self.threshold.model_dump(mode="json", exclude={"reference"}),
            "false_rejects": self.false_rejects and asdict(self.false_rejects),
            "misses": self.misses and asdict(self.misses),
            "misses_by_kind": {kind: asdict(rate) for kind, rate in self.misses_by_kind.items()},
            "cross_validated": self.cross_validated,
            **self.measures,
            "findings": [asdict(finding) for finding in self.findings],
        }

    def as_table(self) -> str:
        rates = {"false_rejects": self.false_rejects, "misses": self.misses}
        suffixes = dict.fromkeys(self.cross_validated, ", cross-validated")
        provisional = ", provisional" if self.threshold.provisional else ""
        rows = [
            ("model", self.model_id),
            ("gamma", f"{self.gamma:.4f} ({self.threshold.method}{provisional})"),
            ("promise", self.promise),
            *(
                (name.replace("_", " "), f"{rate}{suffixes.get(name, '')}")
                for name, rate in rates.items()
                if rate
            ),
            *((f"  {kind}", str(rate)) for kind, rate in self.misses_by_kind.items()),
            *((MEASURE_NAMES[name], f"{value:.4f}") for name, value in self.measures.items()),
        ]
        return "\n".join(printable(f"{name:29} {value}") for name, value in rows)
