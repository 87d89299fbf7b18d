"""gpnd-runtime score."""

import sys
from pathlib import Path

import click

from ..explain.text import LineWriter
from ..inputs.image import of_images
from ..result import Result
from ..scorer import Scorer
from ..scoring.engine import Device
from ..verdicts import exit_code, in_words, no_verdicts
from .files import common_folder, save_overlay, score_paths
from .options import (
    FOLDER,
    Command,
    explain,
    format_option,
    log,
    scorer_options,
)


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
    root = common_folder(paths) if overlays else Path()
    for outcome in score_paths(scorer, paths):
        verdicts[outcome.verdict] += 1
        writer.write(outcome.as_dict())
        if overlays and isinstance(outcome, Result):
            try:
                save_overlay(outcome, overlays, root)
            except Exception as error:  # the other frames still get their verdicts
                verdicts["error"] += 1
                log.error("no overlay for %s: %s", outcome.source, explain(error))
    log.info("%s", in_words(verdicts))
    sys.exit(exit_code(verdicts))
