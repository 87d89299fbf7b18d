"""What a teaching changes, old against new, on photos that it did not learn from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runtime.arrays import Floats
from runtime.verdicts import passes

from ..assessment import Assessment
from ..statistics.conformal import Rate
from ..wording import aligned, number, share

_COLUMNS = {"now": "now", "untaught": "a new gamma alone", "taught": "with the new lessons"}
_ROWS = {
    "good": "good photos rejected",
    "defective": "defective photos missed",
    "teach_good": "taught good photos rejected *",
    "teach_defective": "taught defects missed *",
}
_NOTE = "* each is judged by lessons that were learnt without it"
_BEFORE_REVIEW = "this table is of gamma alone, so a defect for review counts as missed"


@dataclass(frozen=True)
class Group:
    """Photos of one label, with their scores before the teaching and after it."""

    is_good: bool
    sources: Sequence[str]
    before: Floats
    after: Floats


@dataclass(frozen=True)
class Preview:
    gammas: dict[str, float]  # by the keys of `_COLUMNS`
    groups: dict[str, Group]  # by those of `_ROWS`

    def wrong(self, row: str, column: str) -> NDArray[np.bool_]:
        group = self.groups[row]
        passed = passes(group.after if column == "taught" else group.before, self.gammas[column])
        return ~passed if group.is_good else passed

    @property
    def errors(self) -> dict[str, dict[str, Rate]]:
        return {
            row: {c: Rate.of(self.wrong(row, c).sum(), len(group.sources)) for c in _COLUMNS}
            for row, group in self.groups.items()
            if group.sources
        }

    def as_dict(self) -> dict[str, Any]:
        rows = self.errors.items()
        return {"gamma": self.gammas} | {
            row: {column: asdict(rate) for column, rate in rates.items()} for row, rates in rows
        }

    def as_table(self) -> str:
        head = [["", *_COLUMNS.values()], ["gamma", *map(number, self.gammas.values())]]
        rows = [[_ROWS[row], *map(share, rates.values())] for row, rates in self.errors.items()]
        return aligned(head + rows) + f"\n{_NOTE}" * any(row[0].endswith("*") for row in rows)


@dataclass(frozen=True)
class TaughtAssessment(Assessment):
    preview: Preview = field(kw_only=True)

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"preview": self.preview.as_dict()}

    def as_table(self) -> str:
        note = f"\n{_BEFORE_REVIEW}" * self.has_band
        return f"{self.preview.as_table()}{note}\n\n{super().as_table()}"
