"""How long `gpnd-runtime find` takes among millions of verdicts.

The rows are copies of one real verdict, with their own id, part, product, time and verdict in the
columns that are searched. The record is built in a temporary folder, and deleted afterwards.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import click

from runtime.line.record.database import DATABASE, from_ms, in_ms, open_for_writing

from .harness import FOLDER, print_table

SAMPLE = Path(__file__).parent.parent / "tests/formats/2/patch"
START_MS, CYCLE_MS = in_ms(datetime(2026, 1, 1, tzinfo=UTC)), 3000

_COPIES = f"""
WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1)
INSERT INTO verdicts SELECT
    n,
    printf('20260101T000000Z-0123abcd-%d', n),
    {START_MS} + n * {CYCLE_MS},
    printf('SN-%08d', n),
    printf('product-%d', n / 2000 % 5),
    CASE WHEN n % 1000003 = 0 THEN 'error' WHEN n % 97 = 0 THEN 'review'
        WHEN n % 50 = 0 THEN 'reject' ELSE 'pass' END,
    NULL,
    ?2
FROM numbers"""


def runtime(*arguments: object) -> tuple[float, float, int]:
    """Seconds on the clock and of CPU, and the lines printed."""
    command, began = [sys.executable, "-m", "runtime", *map(str, arguments)], os.times()
    lines = subprocess.run(command, capture_output=True, check=True).stdout.count(b"\n")
    ended = os.times()
    return ended.elapsed - began.elapsed, sum(ended[2:4]) - sum(began[2:4]), lines


def build(folder: Path, rows: int) -> None:
    sample = "--model", SAMPLE / "model", "--camera", SAMPLE / "inputs"
    runtime("watch", *sample, "--record", folder, "--count", 1)
    with closing(open_for_writing(folder)) as db, db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        db.execute(_COPIES, [rows, *db.execute("SELECT details FROM verdicts").fetchone()])
        db.execute(
            "INSERT INTO marks SELECT key, 'good', NULL, NULL, time_ms FROM verdicts "
            "WHERE verdict = 'reject' AND key % 1000 = 0"
        )


def questions(rows: int) -> Iterator[str]:
    middle_ms = START_MS + rows // 2 * CYCLE_MS
    since, until = (f"{from_ms(middle_ms + ms):%Y-%m-%dT%H:%MZ}" for ms in (0, 3_600_000))
    yield f"--part SN-{rows // 2:08}"
    yield "--part unknown"
    yield "--last 100"
    yield "--verdict error"
    yield "--mark good --last 100"
    yield f"--since {since} --until {until}"
    yield f"--verdict reject --since {since[:10]} --until {since[:10]}"
    yield f"--by hour --since {since[:10]} --until {since[:10]}"
    yield "--by product"
    yield "--by hour"
    yield "--by hour --by product"


def timed(*arguments: object) -> tuple[float, float, int]:
    clock_s, cpu_s, lines = zip(*(runtime(*arguments) for _ in range(3)), strict=True)
    return statistics.median(clock_s), statistics.median(cpu_s), lines[0]


@click.command()
@click.option("--rows", default=10_000_000, show_default=True, help="Each takes about 1 KB.")
@click.option("--scratch", type=FOLDER, help="Where to build it. Default: the temporary folder.")
def main(rows: int, scratch: Path | None) -> None:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        build(Path(folder), rows)
        print(f"{rows:,} verdicts take {Path(folder, DATABASE).stat().st_size / 1e6:,.0f} MB\n")
        found = ((q, *timed("find", "--record", folder, *q.split())) for q in questions(rows))
        start_only = ("--help", *timed("find", "--help"))
        print_table(["find", "seconds", "of CPU", "lines"], [start_only, *found])


if __name__ == "__main__":
    main()
