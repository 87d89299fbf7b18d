"""A cell with two views, whose cameras show whichever verdict a test asks for."""

import json
import shutil
import time

import numpy as np

from examples import parts
from runtime import Scorer
from runtime.line.cameras import Camera
from runtime.line.models import Models
from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.triggers import Triggers
from runtime.line.shots import Shot, Source
from runtime.line.station import Station

VIEWS = "top", "side"


def with_band(model, folder):
    """A copy of the model with a review band, and a frame for each verdict."""
    scorer = Scorer(shutil.copytree(model, folder))
    frames = [parts.draw_part(np.random.default_rng(seed))[0] for seed in range(3)]
    frames.sort(key=lambda frame: scorer.score(frame).log_density)
    low, middle, high = (result.log_density for result in scorer.score_batch(frames))
    stored = json.loads((folder / "calibration.json").read_text())
    stored["current"] |= {"gamma": (low + middle) / 2, "review_gamma": (middle + high) / 2}
    (folder / "calibration.json").write_text(json.dumps(stored))
    named = dict(zip(("reject", "review", "pass"), frames, strict=True))
    return folder, named | {"error": np.zeros_like(frames[0])}


class Showing(Source):
    """Runs freely, and gives nothing while its frame is None."""

    def __init__(self, name, clock):
        self.name, self._clock, self.frame, self.error = name, clock, None, None

    def get(self, timeout_s):
        now = self._clock()
        if self.frame is None and not self.error:
            return None
        return Shot(self.name, 1, self.frame, self.error, now, now)


class Cell:
    """Its clock runs only as far as `now` is moved, unless it is given another."""

    def __init__(self, banded, products=("cap",), clock=None, deadline_s=30, delays_s=(0, 0)):
        (model, self.frames), self.now = banded, 100.0
        clock = clock or (lambda: self.now)
        triggers = Triggers(deadline_s, max(delays_s), deadline_s, clock)
        self.top, self.side = sources = [Showing(f"{view} camera", clock) for view in VIEWS]
        cameras = [
            Camera(source, OnTrigger(triggers, source, None, delay_s), [view])
            for source, view, delay_s in zip(sources, VIEWS, delays_s, strict=True)
        ]
        models = Models({product: dict.fromkeys(VIEWS, model) for product in products})
        self.station = Station(cameras, models, clock=clock)

    def show(self, top, side):
        self.top.frame, self.side.frame = self.frames.get(top), self.frames.get(side)

    def step(self):
        return list(self.station.step(0))

    def judge(self, top, side, **trigger):
        self.show(top, side)
        self.station.triggers.fire(**trigger)
        (verdict,) = self.step()
        return verdict


def paced(source):
    """For a station on a thread, which would otherwise spin."""
    get = source.get
    source.get = lambda timeout_s: time.sleep(0.005) or get(timeout_s)
