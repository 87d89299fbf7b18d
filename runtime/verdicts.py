"""The verdicts, and the one rule that gives them.

All that acts on a verdict asks whether it is a pass or an error, never whether it is a reject.
A part for review is thus counted, kept and signalled like a reject unless it is given more.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, get_args, overload

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats

Judgement = Literal["pass", "review", "reject"]  # of a frame that was scored
Verdict = Literal[Judgement, "error"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

EXIT_PASS, EXIT_REJECT, EXIT_ERROR = 0, 1, 2


@overload
def passes(log_density: float, gamma: float) -> bool: ...
@overload
def passes(log_density: Floats, gamma: float | Floats) -> NDArray[np.bool_]: ...
def passes(log_density: float | Floats, gamma: float | Floats) -> bool | NDArray[np.bool_]:
    """A score of γ or more passes. A lower one does not, and neither does NaN."""
    return log_density >= gamma


def verdict_of(log_density: float, gamma: float, review_gamma: float | None = None) -> Judgement:
    """The review band runs from γ up to `review_gamma`, so it never softens a reject."""
    if not passes(log_density, gamma):
        return "reject"
    return "pass" if review_gamma is None or passes(log_density, review_gamma) else "review"


def by_verdict(
    log_density: Floats, gamma: float, review_gamma: float | None
) -> dict[Judgement, NDArray[np.bool_]]:
    """As `verdict_of`: which of many scores have each."""
    rejected = ~passes(log_density, gamma)
    passed = ~rejected & passes(log_density, gamma if review_gamma is None else review_gamma)
    return {"pass": passed, "review": ~(passed | rejected), "reject": rejected}


def is_flagged(verdict: str) -> bool:
    """The frame was scored and did not pass, so there is something to show and to keep."""
    return verdict not in ("pass", "error")


def no_verdicts() -> Counter[Verdict]:
    """A count of zero for each verdict."""
    return Counter(dict.fromkeys(VERDICTS, 0))


def in_words(counts: Mapping[Verdict, int]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def exit_code(counts: Mapping[Verdict, int]) -> int:
    """0 only if there was nothing but passes."""
    given = {verdict for verdict, count in counts.items() if count}
    if "error" in given:
        return EXIT_ERROR
    return EXIT_REJECT if given - {"pass"} else EXIT_PASS
