"""gpnd-evaluate."""

from pathlib import Path

import click

from runtime import Scorer
from runtime.cli.options import (
    Command,
)
from runtime.scoring.engine import Device

from .cli_shared import INPUT, shared_options, show
from .evaluate import evaluate, read_test_set


@click.command(cls=Command)
@shared_options
@click.option("--masks", type=INPUT, help="A folder with a mask for each defective image.")
@click.argument("folder", required=False, type=INPUT)
def evaluate_command(
    model: Path,
    device: Device,
    threads: int | None,
    good: list[Path],
    defective: list[Path],
    report: Path | None,
    format: str,
    count_near_copies: bool,
    masks: Path | None,
    folder: Path | None,
) -> None:
    """Measure the current gamma on --good and --defective, or on an MVTec-style FOLDER."""
    scorer = Scorer(model, device, threads=threads)
    if folder and not (good or defective):
        test = read_test_set(folder)
        good, defective, masks = test.good, test.defective, masks or test.masks
    elif folder or not good:
        raise click.UsageError("give either --good and --defective, or a FOLDER")
    assessment = evaluate(scorer, good, defective, masks, count_near_copies=count_near_copies)
    show(assessment, format, report)
