"""Cameras and streams that fail or lag."""

import threading
import time

import numpy as np
import pytest

from runtime.line.shots import redacted
from runtime.line.sources.camera import Picture
from runtime.line.sources.feed import Feed
from tests.runtime.line.rig import slowed, station_on
from tests.support import until


@pytest.mark.parametrize("failure", ["stalled", "dead", "frozen"])
def test_a_failing_stream_is_an_error_and_then_returns(stream, models, failure):
    with station_on(stream.url, models, stall_s=1) as (station, verdicts):
        until(lambda: verdicts and verdicts[-1].outcome.verdict == "pass")
        stream.mode = failure
        until(lambda: verdicts[-1].outcome.verdict == "error", seconds=10)
        assert not station.status()["healthy"]
        count = len(verdicts)
        until(lambda: len(verdicts) > count + 1)
        assert {verdict.outcome.verdict for verdict in verdicts[count:]} == {"error"}
        stream.mode = "live"
        until(lambda: verdicts[-1].outcome.verdict == "pass")
        assert station.status()["healthy"]


def test_a_slow_scorer_sees_fresh_frames(stream, models):
    with station_on(stream.url, slowed(models, 0.2)) as (station, verdicts):
        until(lambda: len(verdicts) >= 14)
        behind = stream.sent - verdicts[-1].shot.number
    assert station.cameras.dropped > 3 * len(verdicts)
    assert behind < station.cameras.dropped / 2  # a queue would be as far behind as all of these


@pytest.mark.parametrize(
    "url",
    [
        "http://cam/v.cgi?user=a&pwd=Adm@hunter2",
        "rtsp://cam/password=A@hunter2",
        "cam/v?pwd=hunter2",
    ],
)
def test_a_password_outside_the_user_part_is_hidden_too(url):
    assert "hunter2" not in redacted(url)


def test_a_stream_that_stays_behind_its_timestamps_is_reconnected():
    class Lagging:
        def __init__(self):
            connections.append(self)
            self.count, self.closed = 0, False

        def read(self):
            time.sleep(0.01)
            self.count += 1
            is_behind = self is connections[0] and feed_settled.is_set()
            return Picture(np.array([self.count]), time.monotonic() - 5 * is_behind)

        def close(self):
            self.closed = True

    connections, feed_settled = [], threading.Event()
    with Feed("lagging", Lagging, stall_s=0.5) as feed:
        feed.expect_triggers()
        feed_settled.set()
        until(lambda: (shot := feed.get(1)) and shot.arrived - shot.not_before > 4)
        assert "lags" in until(lambda: (shot := feed.get(1)) and shot.error)
        until(lambda: len(connections) > 1)
    assert connections[0].closed
