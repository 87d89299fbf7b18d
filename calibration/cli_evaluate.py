"""gpnd-evaluate."""

from functools import partial
from pathlib import Path

import click

from runtime import Scorer
from runtime.allocator import own_the_process
from runtime.cli.options import (
    Command,
)
from runtime.scoring.engine import Device

from .cli_shared import INPUT, shared_options, show
from .comparison import compare
from .evaluate import evaluate, read_test_set


@click.command(cls=Command)
@shared_options
@click.option("--masks", type=INPUT, help="A folder with a mask for each defective image.")
@click.option("--against", type=INPUT, help="An old model to compare --model with.")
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
    against: Path | None,
    folder: Path | None,
) -> None:
    """Measure the current gamma on --good and --defective, or on an MVTec-style FOLDER."""
    own_the_process()
    scorer = Scorer(model, device, threads=threads)
    test = None
    if folder and not (good or defective):
        test = read_test_set(folder)
        good, defective, masks = test.good, test.defective, masks or test.masks
    elif folder or not good:
        raise click.UsageError("give either --good and --defective, or a FOLDER")
    measure = (
        partial(compare, scorer, Scorer(against, device, threads=threads))
        if against
        else partial(evaluate, scorer)
    )
    outcome = measure(good, defective, masks, count_near_copies=count_near_copies)
    show(outcome.below(test.folder) if test else outcome, format, report)
