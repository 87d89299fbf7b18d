"""Adding the clues up to an opinion on the score's own scale. Ten photos cannot fit weights."""

from collections.abc import Sequence

import numpy as np

from runtime.arrays import Floats
from runtime.scoring.lessons.defects import Clues, Detector
from runtime.scoring.outliers import spread

from .scales import Parts, as_columns

# In spreads of the good photos' scores, for each spread of the clue.
_VOTES, _PART_VOTE = Clues(strength=0.7, likeness=0.35, lean=0.35), 0.25
_LEAST_STRENGTH_SPREAD = 0.03
_SHOWN = 2  # spreads, from which a further part shows a taught photo's defect
_SHARES = 0.4, 0.9  # of the taught photos shown, for no vote and for a whole one
_LEADS = np.linspace(0.5, -2, 26)  # spreads by which good photos' opinions lie below their scores
_NEAR_GAMMA = 0.03, 0.15  # the shares of good photos that a γ is likely to reject
_MOST_FALL = 0.1  # spreads


def weighed(
    detector: Detector,
    clues: Sequence[Clues],
    site: Sequence[Parts],
    defective: Sequence[Parts],
    likeness_spread: float,
) -> Detector:
    """`clues` are those of the `site` photos."""
    scores, names = np.array([sum(each.values()) for each in site]), list(site[0])[1:]
    strengths, _, leans = values = np.transpose(clues)
    spreads = max(spread(-strengths), _LEAST_STRENGTH_SPREAD), likeness_spread, spread(-leans)
    votes = map(_vote, as_columns(site, names).T, as_columns(defective, names).T)
    width = spread(scores)
    detector = detector.model_copy(
        update={
            "usual": tuple(np.median(values, axis=1).tolist()),
            "weights": tuple((width * np.divide(_VOTES, spreads)).tolist()),
            "part_weights": {name: width * vote for name, vote in zip(names, votes, strict=True)},
        }
    )
    opinions = np.array(list(map(detector.opinion, clues, site)))
    return detector.model_copy(update={"offset": _offset(opinions, scores)})


def _offset(opinions: Floats, scores: Floats) -> float:
    """The strictest under which γ hardly falls, since that is what hides other kinds of defect."""
    offsets = np.median(scores) - np.median(opinions) - _LEADS * spread(scores)
    falls = np.sort(scores) - np.sort(np.minimum(scores, opinions + offsets[:, None]))
    first, last = (int(share * len(scores)) for share in _NEAR_GAMMA)
    harmless = falls[:, first : last + 1].mean(axis=1) <= _MOST_FALL * spread(scores)
    return float(offsets[harmless].min(initial=offsets[-1]))


def _vote(good: Floats, defective: Floats) -> float:
    """A further part of the score is a clue too, if it shows most of the taught defects."""
    shown = np.mean(defective < np.median(good) - _SHOWN * spread(good))
    return float(np.interp(shown, _SHARES, (0, _PART_VOTE)) / spread(good))
