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
from .report import write_report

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
    assessment: Assessment, format: str, report: Path | None, undo: ExitStack | None = None
) -> None:
    for finding in assessment.findings:
        log.warning("%s", finding)
    if report:
        write_report(assessment, report)
        if undo:
            undo.callback(report.unlink)
        log.info("wrote %s", report)
    click.echo(json.dumps(assessment.as_dict()) if format == "json" else assessment.as_table())
