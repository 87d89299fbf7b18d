"""Teaching a new model the photos that training was given for that, as a site would."""

import logging

import numpy as np

from calibration.teaching.example import Example, spaced
from calibration.teaching.learning import MOST_SITE_PHOTOS, Course
from runtime.arrays import Floats
from runtime.model.calibration import Teaching
from runtime.scoring.lessons import NO_LESSONS
from runtime.scoring.score import Score
from training.checkpoint import Checkpoint

log = logging.getLogger("gpnd")


def teach(run: Checkpoint, score: Score) -> tuple[Teaching, Floats]:
    """The lessons, and the held-out photos' scores under them. Those stand in for the site's."""
    good, defective = (
        [
            Example.of(frame, kind, score, NO_LESSONS)
            for kind, stored in run.to_teach[label].items()
            for frame in stored.frames()
        ]
        for label in ("good", "defective")
    )
    held_out = run.held_out.frames()
    site = [Example.of(each, "", score, NO_LESSONS) for each in spaced(held_out, MOST_SITE_PHOTOS)]
    teaching = Course(score, Teaching(), site, good, defective).learn()
    log.info("taught %s", teaching.in_words)
    lessons = teaching.open()
    scores = [sum(score(each.values[None], lessons=lessons).frames[0].terms) for each in held_out]
    return teaching, np.subtract(scores, [teaching.optimism.get(f.digest, 0) for f in held_out])
