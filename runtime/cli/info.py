"""gpnd-runtime info."""

import json
from pathlib import Path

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
    """Show the model, its threshold and the provider that runs it."""
    if check:
        return report_checks(model, device, threads, format)
    facts = describe(Scorer(model, device, threads=threads))
    table = "\n".join(f"{name:18} {value}" for name, value in facts.items() if value is not None)
    click.echo(json.dumps(facts) if format == "json" else table)
