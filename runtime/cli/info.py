"""gpnd-runtime info."""

import json
from pathlib import Path

import click

from ..info import describe
from ..scorer import Scorer
from ..scoring.engine import Device
from .options import (
    Command,
    scorer_options,
    summary_format_option,
)


@click.command(cls=Command)
@scorer_options
@summary_format_option
def info(model: Path, device: Device, threads: int | None, format: str) -> None:
    """Show the model, its threshold and the provider that runs it."""
    facts = describe(Scorer(model, device, threads=threads))
    table = "\n".join(f"{name:18} {value}" for name, value in facts.items() if value is not None)
    click.echo(json.dumps(facts) if format == "json" else table)
