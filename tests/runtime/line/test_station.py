"""The loop, its model and its health."""

from dataclasses import replace

import numpy as np

from calibration.calibrate import calibrate
from calibration.methods import Manual
from runtime import Scorer
from runtime.line.health.alarms import Alarms
from runtime.line.health.drift import Drift
from runtime.line.shots import Shot, Source
from runtime.line.station import Station
from tests.runtime.line.rig import station_on
from tests.support import until


def test_a_new_calibration_is_taken_up_and_a_broken_one_is_not(stream, models, model_copy):
    with station_on(stream.url, models) as (station, verdicts):
        calibrate(Scorer(model_copy), method=Manual(gamma=1e6))
        until(lambda: verdicts and verdicts[-1].outcome.gamma == 1e6)
        (model_copy / "calibration.json").write_text("{")
        until(lambda: "calibration" in station.alarms.active)
        count = len(verdicts)
        until(lambda: len(verdicts) > count)
        assert (verdicts[-1].outcome.verdict, verdicts[-1].outcome.gamma) == ("reject", 1e6)


def test_drift_is_noticed_and_a_few_defects_are_not_drift(scorer, data, bad):
    drift, results = (
        Drift(scorer.threshold.reference),
        scorer.score_batch(scorer.frames(data / "site")),
    )
    assert not any(drift.observe(result) for result in [*results, *[scorer.score(bad)] * 3])
    dimmer = [drift.observe(replace(r, brightness=0.8 * r.brightness)) for r in results]
    assert dimmer[-1].startswith("the pictures are 20% darker")


def test_a_failed_lamp_is_not_healthy(stream, models):
    stream.frame = np.zeros_like(stream.frame)
    with station_on(stream.url, models) as (station, _):
        assert "too dark" in until(lambda: station.alarms.active.get("frames"))
        assert not station.status()["healthy"]


def test_a_source_may_reuse_its_buffer(models, good, bad):
    class Sdk(Source):
        name, buffer, frames = "sdk", np.empty_like(good), iter([bad, good])

        def get(self, timeout_s):
            self.buffer[:] = next(self.frames)
            return Shot(self.name, 1, self.buffer)

    station = Station(Sdk(), models)
    rejected, _ = *station.step(0), *station.step(0)
    assert (rejected.shot.image == bad).all()


def test_a_repeated_choice_keeps_the_model_and_a_reload_withdraws_it_at_once(models):
    scorer, alarms = models.scorers["main"], Alarms()
    models.select("flange")
    models.refresh(alarms)
    assert models.scorers["main"] is scorer
    models.select("flange", reload=True)
    assert not models.ready
    models.refresh(alarms)
    assert models.ready
