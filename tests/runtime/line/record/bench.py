"""A station with a record and a stored model, which judges whichever frames a test hands it."""

import base64
import threading
from datetime import UTC, datetime

import numpy as np

from runtime import Scorer
from runtime.inputs.decoding import encode_image, read_image
from runtime.line.cameras import Camera, Sighted
from runtime.line.models import Models
from runtime.line.record.reading import LineRecord
from runtime.line.record.recorder import Recorder
from runtime.line.shots import Shot, Source
from runtime.line.station import Station
from tests.support import ROOT

STORED = ROOT / "tests/formats/2/patch"
MODEL = STORED / "model"
GOOD, BAD = (read_image(STORED / f"inputs/{name}.png") for name in ("good", "empty"))
FRAMES = {"pass": GOOD, "reject": BAD, "error": BAD // 64, "nothing": None}


def in_12_bits(frame):
    return frame.astype(np.uint16) * 16 + np.uint16(7)


def cropping(folder):
    """The model for a 12-bit camera, less the frame's left tenth and its lower right corner."""
    scorer, mask = Scorer(folder, "cpu"), np.zeros((48, 64), np.uint8)
    mask[36:, 48:] = 255
    update = {
        "white_level": 4095,
        "roi": (0.1, 0.0, 1.0, 1.0),
        "ignore_png": base64.b64encode(encode_image(mask)).decode(),
    }
    images = type(scorer.design.preprocessing)(**scorer.design.preprocessing.model_dump() | update)
    scorer.design = scorer.design.model_copy(update={"preprocessing": images})
    return scorer


class Bench:
    def __init__(self, folder, cap_bytes=None, models=None):
        self.models = models or Models({"cap": MODEL})
        source = Source()
        source.name = "camera"
        self.station = Station([Camera(source, views=self.models.views)], self.models)
        self.recorder, self.record = Recorder(folder, self.models, cap_bytes), LineRecord(folder)
        self.station.outputs += self.recorder.outputs

    def send(self, *frames, part=None, time=None, **of_shot):
        """One frame, or its verdict's name, for each view."""
        images = (FRAMES[frame] if isinstance(frame, str) else frame for frame in frames)
        time, number = time or datetime.now(UTC), self.station.counts.total() + 1
        of_shot = {"source": "camera", "number": number, "time": time} | of_shot
        shots = [Shot(image=image, **of_shot) for image in images]
        self.models.refresh(self.station.alarms)
        sighted = Sighted(dict(zip(self.models.views, shots, strict=True)), None, part, 0)
        return self.station._decide(sighted)

    def judge(self, *frames, **details):
        """As `send`, and wait until it is written."""
        verdict = self.send(*frames, **details)
        self.settle()
        return verdict

    def settle(self):
        for output in self.station.outputs:
            output.drain(threading.Event(), 0)
            output.report(self.station.alarms)

    @property
    def alarms(self):
        return self.station.alarms.active

    def kept(self):
        """The parts that still have their picture."""
        return [each["part"] for each in self.record.find() if self.record.file(each)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.recorder.close()
