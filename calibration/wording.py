"""Figures as text, alike in the terminal and in the report."""

import re
from collections.abc import Sequence
from dataclasses import replace

from runtime.explain.text import printable
from runtime.model.calibration import Threshold

from .sample.findings import Finding
from .statistics.conformal import Rate
from .statistics.trade_off import TradeOff

Table = list[list[str]]  # the first row is the head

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
RATE_NAMES = {
    "false_rejects": "false rejects",
    "misses": "misses",
    "good_reviews": "good parts for review",
    "defective_reviews": "defective parts for review",
}
_DECIMALS, _HUGE = 2, 1e9
_WIDEST = 48  # a longer cell moves its own row aside, and no other


def number(value: float) -> str:
    return f"{value:z.{_DECIMALS}f}" if abs(value) < _HUGE else f"{value:.3e}"


def beside(score: float, threshold: Threshold) -> str:
    """Rounded like γ and the band's top, but a score just below one never looks equal to it."""
    step, marks = 10**-_DECIMALS, (threshold.gamma, threshold.pass_mark)
    ceilings = (round(each, _DECIMALS) - step for each in marks if score < each)
    return number(min([score, *ceilings]))


def share(rate: Rate | None) -> str:
    return f"{rate.errors} of {rate.count}, {rate.rate:.1%}" if rate else "not measured"


def remarks(findings: Sequence[Finding], unit: str) -> list[str]:
    """The findings as sentences. They are written about images, which a table model has not."""
    if unit == "rows":
        findings = [
            replace(each, message=re.sub(r"\b(frame|image|photo)(?=s?\b)", "row", each.message))
            for each in findings
        ]
    return [printable(str(each)) for each in findings]


def trade_off_table(rows: Sequence[TradeOff], gamma: str, misses: str) -> Table:
    """`gamma` and `misses` head their columns. A rate that was not measured has none."""
    if not rows:
        return []
    heads = {"false_rejects": RATE_NAMES["false_rejects"], "misses": misses}
    keys = [key for key in heads if getattr(rows[0], key)]
    return [[gamma, *map(heads.__getitem__, keys), ""]] + [
        [number(row.gamma), *(share(getattr(row, key)) for key in keys), "this one" * row.current]
        for row in rows
    ]


def aligned(*tables: Table) -> str:
    """For the terminal, with an empty line between tables."""
    return "\n\n".join(_aligned([list(map(printable, row)) for row in t]) for t in tables if t)


def _aligned(table: Table) -> str:
    widths = [
        max((n for n in map(len, column) if n <= _WIDEST), default=0)
        for column in zip(*table, strict=True)
    ]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
