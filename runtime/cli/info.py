"""gpnd-runtime info."""

import json
from pathlib import Path
from typing import Any

import click

from ..info import describe
from ..scorer import Scorer
from ..scoring.engine import Device
from .machine.check import report_checks
from .options import (
    Command,
    scorer_options,
    summary_format_option,
)


@click.command(cls=Command)
@scorer_options
@summary_format_option
@click.option("--check", is_flag=True, help="Compare each provider with the CPU, and time it.")
def info(model: Path, device: Device, threads: int | None, format: str, check: bool) -> None:
    """Show the model, its threshold, its lessons and the provider that runs it."""
    if check:
        return report_checks(model, device, threads, format)
    facts = describe(Scorer(model, device, threads=threads))
    click.echo(json.dumps(facts) if format == "json" else _table(facts))


def _table(facts: dict[str, Any]) -> str:
    rows = [(name, value) for name, value in facts.items() if name != "lessons"]
    for lesson in facts["lessons"]:
        what = " ".join(
            filter(None, [lesson["taught_as"], lesson["kind"] and f"({lesson['kind']})"])
        )
        rows.append(("lesson", f"{lesson['date']}  {lesson['photos']} photos as {what}"))
    return "\n".join(f"{name:18} {value}" for name, value in rows if value is not None)
