"""Rescore a record's pictures with a new model, on Dask: python -m examples.rescore MODEL RECORD.

Prints a JSON line for each picture, oldest first, with the recorded verdict beside the new one.
The record is only read. Every worker must see MODEL and RECORD under the same paths.
"""

import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import click
from distributed import Client, Future, LocalCluster

from runtime import GpndError, Scorer
from runtime.line.record.query import Query
from runtime.line.record.reading import LineRecord
from runtime.prefetch import chunks, usable_cores

Entry = dict[str, Any]
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def recorded(
    record: LineRecord, query: Query, product: str | None, view: str | None
) -> Iterator[Entry]:
    """The views of one product and one name, as a model is made for no others."""
    seen = set()
    for verdict in record.find(query):
        for each in verdict["views"]:
            if product in (None, verdict["model"]) and view in (None, each["view"]):
                seen.add((verdict["model"], each["view"]))
                if len({name for name, _ in seen} - {None}) > 1 or len({v for _, v in seen}) > 1:
                    raise click.UsageError(f"choose with --product and --view among {seen}")
                yield {
                    **{key: verdict[key] for key in ("id", "time", "part", "mark")},
                    "old": {key: each[key] for key in ("verdict", "log_density", "model_id")},
                    "picture": each["picture"] and str(record.folder / each["picture"]),
                }


@cache
def _scorer(model: Path, model_id: str, calibration: str) -> Scorer:
    """Once in each worker. Dask gives each core a task, so a task takes one thread."""
    scorer = Scorer(model, "cpu", threads=1)
    if _identity(scorer) != (model_id, calibration):
        raise GpndError(f"a worker has another model or calibration in {model}")
    return scorer


def _identity(scorer: Scorer) -> tuple[str, str]:
    return scorer.model_id, scorer.calibration.model_dump_json()


def _rescore(entries: list[Entry], model: Path, identity: tuple[str, str]) -> list[Entry]:
    outcomes = _scorer(model, *identity).score_each(e["picture"] for e in entries if e["picture"])
    return [entry | {"new": entry["picture"] and next(outcomes).as_dict()} for entry in entries]


def rescored(
    client: Client, model: Path, entries: Iterable[Entry], batch: int = 64
) -> Iterator[Entry]:
    """In order. Only a few batches are under way for each core, however many years there are."""
    identity = client.scatter([_identity(Scorer(model, "cpu", threads=1))], broadcast=True)[0]
    pending = deque[Future]()
    for some in chunks(entries, batch):
        pending.append(client.submit(_rescore, some, model, identity, pure=False))
        while len(pending) > 2 * sum(client.nthreads().values()):
            yield from pending.popleft().result()
    while pending:
        yield from pending.popleft().result()


def local_cluster(workers: int) -> LocalCluster:
    """A process for each core. All listen on loopback, and there is no dashboard."""
    no_pages = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **no_pages)


@click.command(help=__doc__)
@click.argument("model", type=FOLDER)
@click.argument("record", type=FOLDER)
@click.option("--since", type=click.DateTime(), help="In local time.")
@click.option("--until", type=click.DateTime(), help="This moment no longer counts.")
@click.option("--product", help="Needed if the record has several.")
@click.option("--view", help="Likewise.")
@click.option("--scheduler", help="Your cluster's address. Default: this machine's cores.")
def main(
    model: Path,
    record: Path,
    since: datetime | None,
    until: datetime | None,
    product: str | None,
    view: str | None,
    scheduler: str | None,
) -> None:
    entries = recorded(LineRecord(record), Query(since=since, until=until), product, view)
    changes = Counter[tuple[str, str]]()
    with ExitStack() as stack:
        cluster = scheduler or stack.enter_context(local_cluster(usable_cores()))
        try:
            for entry in rescored(stack.enter_context(Client(cluster)), model, entries):
                print(json.dumps(entry))
                new = entry["new"]["verdict"] if entry["new"] else "no picture"
                changes[entry["old"]["verdict"], new] += 1
        except GpndError as error:
            raise click.ClickException(str(error)) from None
    for (old, new), count in sorted(changes.items()):
        click.echo(f"{count:9} {old} -> {new}", err=True)


if __name__ == "__main__":
    main()
