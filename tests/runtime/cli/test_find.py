"""gpnd-runtime find."""

import csv
import json
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from runtime.cli.find import find
from runtime.inputs.decoding import read_image
from runtime.line.models import Models
from runtime.line.record import reading
from tests.runtime.line.record.bench import BAD, MODEL, Bench
from tests.support import command, records

START = datetime(2026, 10, 24, 21, 52, tzinfo=UTC)  # Berlin's summer time ends at 01:00 UTC
SHOWN = "pass", "pass", "reject", "pass", "error"
PARTS = "007", "=1+1", "../A/1", "SN-1"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """Still open. Three verdicts at a time, every quarter hour, and a clock that is set back."""
    folder = tmp_path_factory.mktemp("record")
    with Bench(folder, models=Models({"cap": MODEL, "0815": MODEL})) as bench:
        bench.given = []
        for n in [*range(30, 60), *range(30)]:
            bench.models.select("cap" if n < 45 else "0815")
            at = START + n // 3 * timedelta(minutes=15)
            bench.given.append(bench.judge(SHOWN[n % 5], part=PARTS[n % 4], time=at))
        bench.given.sort(key=lambda verdict: verdict.shot.time)
        bench.record.mark(bench.given[2].id, "defective", kind="1e3")
        yield bench


@pytest.fixture
def zone(monkeypatch):
    def move_to(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    move_to("CET-1CEST,M3.5.0,M10.5.0/3")
    yield move_to
    monkeypatch.undo()
    time.tzset()


def run(bench, *options):
    return CliRunner().invoke(find, ["--record", *map(str, [bench.record.folder, *options])])


def found(bench, *options):
    return records(run(bench, "--format", "jsonl", *options))


def utc(day, hour, minute=0):
    return datetime(2026, 10, day, hour, minute, tzinfo=UTC)


CONDITIONS = {
    "": lambda v: True,
    "--part 007": lambda v: v.part == "007",
    "--part 7": lambda v: False,
    "--part =1+1 --verdict reject": lambda v: (v.part, v.outcome.verdict) == ("=1+1", "reject"),
    "--verdict reject --verdict error": lambda v: v.outcome.verdict != "pass",
    "--until 2026-10-24": lambda v: v.shot.time < utc(24, 22),
    "--since 2026-10-25 --until 2026-10-25": lambda v: v.shot.time >= utc(24, 22),
    "--since 2026-10-25T02:07 --until 2026-10-25T03:07": (
        lambda v: utc(25, 0, 7) <= v.shot.time < utc(25, 2, 7)
    ),
    "--since 2026-10-25T02:07+01:00": lambda v: v.shot.time >= utc(25, 1, 7),
    "--since 2026-10-25T00:01Z --until 2026-10-25T00:08Z": lambda v: v.shot.time == utc(25, 0, 7),
}


@pytest.mark.parametrize("options", CONDITIONS)
def test_it_finds_just_what_is_asked_for_in_order(bench, zone, options, monkeypatch):
    monkeypatch.setattr(reading, "_PAGE", 4)  # pages end between verdicts of one moment
    ids = [verdict.id for verdict in bench.given if CONDITIONS[options](verdict)]
    assert [each["id"] for each in found(bench, *options.split())] == ids
    assert [each["id"] for each in found(bench, *options.split(), "--last", 9)] == ids[::-1][:9]


@pytest.mark.parametrize("options", [o for o in CONDITIONS if o[:3] not in ("--p", "--v")])
def test_counts_agree_with_the_verdicts(bench, zone, options):
    given = Counter((v.model, v.outcome.verdict) for v in bench.given if CONDITIONS[options](v))
    entries = found(bench, "--by", "product", *options.split())
    assert +Counter({(e["product"], v): e[v] for e in entries for v in SHOWN}) == given
    assert all(entry["yield"] == entry["pass"] / entry["parts"] for entry in entries)


def test_hours_are_local_and_the_repeated_one_counts_apart(bench, zone):
    def hours():
        return [(each["hour"][11:], each["parts"]) for each in found(bench, "--by", "hour")]

    assert hours()[3:] == [("02:00+02:00", 12), ("02:00+01:00", 12), ("03:00+01:00", 9)]
    zone("NPT-5:45")
    assert hours()[:2] == [("03:00+05:45", 6), ("04:00+05:45", 12)]
    last = run(bench, "--by", "hour", "--by", "product").stdout.splitlines()[-1]
    assert last.split() == ["2026-10-25T08:00+05:45", "0815", "6", "3", "0", "1", "2", "50.00%"]


def test_text_stays_text_in_csv_and_in_file_names(bench, tmp_path):
    rows = list(csv.DictReader(run(bench, "--format", "csv").stdout.splitlines()))
    assert [row["part"] for row in rows[:4]] == ["'007", "'=1+1", "'../A/1", "SN-1"]
    assert (rows[2]["mark_kind"], rows[-1]["model"]) == ("'1e3", "'0815")
    assert '"\'0815"' in run(bench, "--by", "product", "--format", "csv").stdout
    done = run(bench, "--mark", "defective", "--images", tmp_path / "out")
    assert done.stdout.endswith("product cap  marked defective: 1e3\n")
    overlay, frame = sorted(tmp_path.rglob("*.*"))
    assert frame.name == "gpnd-reject-20261024T215200000000Z-000033-part-%2E%2E%2FA%2F1.png"
    assert np.array_equal(read_image(frame), BAD) and overlay.name.endswith("-overlay.jpg")


def test_bad_input_is_explained(bench, tmp_path):
    for options, cause in {
        "--since tuesday": "expected a day or a time",
        "--since 2026-10-25 --until 2026-10-23": "later than",
        "--by hour --verdict reject": "counts all parts",
    }.items():
        assert cause in (done := run(bench, *options.split())).stderr and done.exit_code == 2
    done = CliRunner().invoke(find, ["--record", str(tmp_path)])
    assert "no record" in done.stderr and not done.stdout and not list(tmp_path.iterdir())


def test_another_process_reads_while_the_station_has_it_open(bench):
    options = "--record", bench.record.folder, "--last", 1, "--format", "jsonl"
    (last,) = records(command("gpnd-runtime", "find", *options))
    calibration = json.loads((MODEL / "calibration.json").read_text())["current"]
    assert (last["id"], last["calibration_date"]) == (bench.given[-1].id, calibration["date"])
