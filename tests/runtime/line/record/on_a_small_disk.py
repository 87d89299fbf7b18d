"""Run by test_survival.py in a mount namespace, where the given folder is a disk of 3 MB."""

import sys
from contextlib import suppress
from pathlib import Path

from .bench import Bench

disk = Path(sys.argv[1])


def fill(leaving=0):
    with (disk / "other").open("ab", 0) as file:
        with suppress(OSError):
            while file.write(bytes(4096)):
                pass
        file.truncate(file.tell() - leaving)


def recovers(bench, part):
    (disk / "other").unlink()
    bench.judge("reject", part=part)
    assert not bench.alarms and part in bench.kept(), bench.alarms


with Bench(disk / "record") as bench:
    bench.judge("reject", part="before")
    bench.judge("pass", part="gives way", source="large.png", content=bytes(400_000))
    fill(leaving=250_000)
    bench.judge("reject", part="in its place")
    assert bench.kept() == ["before", "in its place"] and "pictures" in bench.alarms
    fill(leaving=250_000)
    nearly_full = bench.judge("reject")
    assert list(bench.alarms) == ["pictures"] and "is full" in bench.alarms["pictures"]
    assert bench.record.get(nearly_full.id)["picture"] is None
    fill()
    assert bench.judge("pass").outcome.verdict == "pass"
    assert "is full" in bench.alarms["record"] and bench.station.status()["healthy"]
    recovers(bench, "after")

fill()
with Bench(disk / "record") as bench:
    bench.judge("pass")
    assert "record" in bench.alarms
    recovers(bench, "restarted")
    assert bench.kept() == ["before", "in its place", "after", "restarted"]
