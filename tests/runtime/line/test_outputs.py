"""Outputs that are slow or full never stop the inspection."""

import errno
import os
import threading
import time

from examples import parts
from runtime.line.outputs import Output
from runtime.line.outputs.archive import RejectArchive
from tests.runtime.line.rig import station_on
from tests.support import until


def test_a_stuck_output_loses_verdicts_but_never_stalls(stream, models):
    released = threading.Event()
    with station_on(stream.url, models) as (station, verdicts):
        station.outputs.append(Output("stuck", lambda _: released.wait(), lambda v: v, 2))
        until(lambda: station.status()["lost"]["stuck"] > 3 and "stuck" in station.alarms.active)
        released.set()
        until(lambda: "stuck" not in station.alarms.active)
    assert len(verdicts) > 6


def test_the_reject_cap_holds_across_restarts_and_a_full_disk(
    stream, models, bad, tmp_path, monkeypatch
):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    stream.frame, folder, cap = bad, tmp_path / "rejects", 1_000_000
    parts.save(bad, mine := folder / "gpnd-reject-mine.png")
    for _ in range(2):
        with station_on(stream.url, models) as (station, verdicts):
            station.outputs.append(RejectArchive(folder, cap).output())
            until(lambda: len(verdicts) > 8)
        assert cap / 2 < sum(p.stat().st_size for p in folder.iterdir() if p != mine) <= cap
    assert mine.exists()
    monkeypatch.setattr(os, "fsync", full)
    with station_on(stream.url, models) as (station, verdicts):
        station.outputs.append(RejectArchive(folder, cap).output())
        until(lambda: "No space" in station.alarms.active.get("rejects", ""))
        now = time.monotonic()
        until(lambda: verdicts and verdicts[-1].decided > now)
        assert verdicts[-1].outcome.verdict == "reject"
