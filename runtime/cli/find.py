"""gpnd-runtime find."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, get_args

import click

from ..line.record.copying import copy_pictures
from ..line.record.counting import Grouping, count
from ..line.record.printing import RecordedWriter, write_counts
from ..line.record.query import Query, Truth
from ..line.record.reading import LineRecord
from ..line.record.rows import Recorded
from ..verdicts import VERDICTS
from .options import FOLDER, Command, format_option, log


def _time(_context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    whole_days = 0
    with suppress(ValueError):
        date.fromisoformat(text)
        whole_days = int(option.name == "until")
    try:
        return (datetime.fromisoformat(text) + timedelta(whole_days)).astimezone()
    except (ValueError, OverflowError, OSError):
        raise click.BadParameter(
            "expected a day or a time, as in 2027-01-05, '2027-01-05 14:30' or 2027-01-05T13:30Z"
        ) from None


@click.command(cls=Command)
@click.option("--record", type=FOLDER, required=True, help="The folder of watch --record.")
@click.option("--part", metavar="ID", help="A part's whole id.")
@click.option("--since", callback=_time, metavar="TIME", help="From this local day or time.")
@click.option("--until", callback=_time, metavar="TIME", help="Up to this time, or this day's end.")
@click.option("--verdict", "verdicts", type=click.Choice(VERDICTS), multiple=True)
@click.option("--mark", "marks", type=click.Choice(get_args(Truth)), multiple=True)
@click.option("--last", type=click.IntRange(1, 10**9), help="Only this many, newest first.")
@click.option("--images", type=FOLDER, help="Copy their pictures here, with overlays.")
@click.option(
    "--by",
    type=click.Choice(get_args(Grouping)),
    multiple=True,
    help="Give counts and yield in the place of verdicts.",
)
@format_option
def find(
    record: Path,
    last: int | None,
    images: Path | None,
    by: tuple[Grouping, ...],
    format: str,
    **conditions: Any,
) -> None:
    """Look up verdicts in a record, even while the station runs.

    --verdict, --mark and --by can each be given several times.
    """
    query = Query(**conditions)
    if query.since and query.until and query.since >= query.until:
        raise click.UsageError("--until must be later than --since")
    if by := tuple(dict.fromkeys(by)):
        if last or images or query != Query(since=query.since, until=query.until):
            raise click.UsageError("--by counts all parts: only --since and --until narrow it")
        write_counts(sys.stdout, format, by, count(record, by, query))
    else:
        (source := LineRecord(record)).check()
        _list(source, source.find(query, newest_first=bool(last), limit=last), format, images)


def _list(record: LineRecord, verdicts: Iterable[Recorded], format: str, out: Path | None) -> None:
    writer, found, incomplete = RecordedWriter(sys.stdout, format, record), 0, 0
    for verdict in verdicts:
        writer.write(verdict)
        found += 1
        incomplete += bool(out and not copy_pictures(record, verdict, out))
    log.info("verdicts found: %d", found)
    if incomplete:
        log.warning("the record lacks a picture for %d of them", incomplete)
