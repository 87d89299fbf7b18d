"""gpnd-runtime score."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from ..explain.text import LineWriter
from ..inputs.image import of_images
from ..inputs.tables.row import RowPreprocessing
from ..result import Result
from ..scorer import Scorer
from ..scoring.engine import Device
from ..verdicts import Verdict, exit_code, in_words, no_verdicts
from .files import common_folder, save_overlay, score_paths
from .options import (
    FOLDER,
    Command,
    explain,
    format_option,
    log,
    scorer_options,
)
from .tables import write_rows


@click.command(cls=Command)
@scorer_options
@format_option
@click.option(
    "--overlays",
    type=FOLDER,
    help="Write each image with its defects outlined into this folder.",
)
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
def score(
    model: Path,
    device: Device,
    threads: int | None,
    format: str,
    overlays: Path | None,
    paths: tuple[Path, ...],
) -> None:
    """Score files and folders. Exits with 0 if all pass, 2 on any error, and otherwise 1."""
    scorer = Scorer(model, device, threads=threads)
    if overlays and not of_images(scorer.design.preprocessing):
        raise click.UsageError("--overlays applies to images, not to rows")
    if scorer.threshold.provisional:
        log.info("gamma is provisional: set it on this site's images with gpnd-calibrate")
    writer, verdicts = LineWriter(sys.stdout, format), no_verdicts()
    if isinstance(rows := scorer.design.preprocessing, RowPreprocessing):
        verdicts.update(write_rows(scorer, rows, paths, writer))
    else:
        verdicts.update(_write_images(scorer, paths, writer, overlays))
    log.info("%s", in_words(verdicts))
    sys.exit(exit_code(verdicts))


def _write_images(
    scorer: Scorer, paths: tuple[Path, ...], writer: LineWriter, overlays: Path | None
) -> Iterator[Verdict]:
    root = common_folder(paths) if overlays else Path()
    for outcome in score_paths(scorer, paths):
        yield outcome.verdict
        writer.write(outcome.as_dict())
        if overlays and isinstance(outcome, Result):
            try:
                save_overlay(outcome, overlays, root)
            except Exception as error:  # the other frames still get their verdicts
                yield "error"
                log.error("no overlay for %s: %s", outcome.source, explain(error))
