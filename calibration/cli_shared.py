"""The options and the output that gpnd-calibrate and gpnd-evaluate share."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import click

from runtime.cli.options import (
    Function,
    log,
    scorer_options,
    summary_format_option,
    together,
)

from .assessment import Assessment
from .comparison import Comparison
from .report import write_report
from .wording import remarks

INPUT = click.Path(exists=True, path_type=Path)


def _parts_option(label: str) -> Callable[[Function], Function]:
    return click.option(
        f"--{label}",
        type=INPUT,
        multiple=True,
        callback=lambda _context, _option, paths: list({p.resolve(): p for p in paths}.values()),
        help=f"A folder of {label} parts, or a table. Repeat it for more.",
    )


shared_options = together(
    scorer_options,
    _parts_option("good"),
    _parts_option("defective"),
    click.option("--count-near-copies", is_flag=True, help="For different parts that look alike."),
    click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="HTML file."),
    summary_format_option,
)


def show(
    outcome: Assessment | Comparison,
    format: str,
    report: Path | None,
    undo: ExitStack | None = None,
) -> None:
    for remark in remarks(outcome.findings, outcome.unit):
        log.warning("%s", remark)
    if report:
        write_report(outcome, report)
        if undo:
            undo.callback(report.unlink)
        log.info("wrote %s", report)
    click.echo(json.dumps(outcome.as_dict()) if format == "json" else outcome.as_table())
