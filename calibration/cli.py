"""gpnd-calibrate."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from runtime import Scorer
from runtime.allocator import own_the_process
from runtime.cli.options import (
    FOLDER,
    Command,
    log,
)
from runtime.model.calibration import Threshold
from runtime.scoring.engine import Device

from .calibrate import calibrate, roll_back
from .cli_shared import INPUT, shared_options, show
from .methods import BestF1, Default, FalseReject, LeastCost, Manual, Method, MissRate
from .teaching.marked import joined, marked_photos


def _show_earlier(earlier: Threshold, format: str) -> None:
    table = f"gamma {earlier.gamma:.4f} ({earlier.method}, {earlier.date:%Y-%m-%d})"
    click.echo(earlier.model_dump_json(exclude={"reference"}) if format == "json" else table)


def _what_is_stored(scorer: Scorer, model: Path) -> str:
    """Each calibration is one step back, so a rollback can leave the last lesson in force."""
    lessons = scorer.calibration.taught.in_words
    return f"gamma is stored in {model}" + f", which is taught {lessons}" * bool(lessons)


def _method(best_f1: bool, **options: float | None) -> Method:
    given = {name: value for name, value in options.items() if value is not None}
    names = given.keys()
    if not names:
        return BestF1() if best_f1 else Default()
    if not best_f1:
        if names <= {"false_reject", "confidence"}:
            return FalseReject(rate=options["false_reject"], confidence=options["confidence"])
        if names <= {"miss_rate", "confidence"}:
            return MissRate(rate=given["miss_rate"], confidence=options["confidence"])
        if names <= {"miss_cost", "reject_cost", "defect_rate"}:
            return LeastCost(**given)
        if names == {"gamma"}:
            return Manual(**given)
    raise click.UsageError("these options set gamma in different ways: choose one way")


@click.command(cls=Command)
@shared_options
@click.option("--false-reject", type=float, help="Choose gamma to reject at most this share.")
@click.option("--confidence", type=float, help="Keep the rate with this probability.")
@click.option("--best-f1", is_flag=True, help="Choose gamma by the paper's best F1.")
@click.option("--miss-rate", type=float, help="Choose gamma to miss at most this share.")
@click.option("--miss-cost", type=float, help="Choose gamma by least cost: the price of a miss,")
@click.option("--reject-cost", type=float, help="the price of a false reject,")
@click.option("--defect-rate", type=float, help="and the share of defective parts on the line.")
@click.option("--gamma", type=float, help="Set gamma by hand.")
@click.option(
    "--teach-defective",
    type=INPUT,
    multiple=True,
    help="Photos of defects to learn. Sub-folders name their kinds.",
)
@click.option("--teach-good", type=INPUT, multiple=True, help="Photos that should have passed.")
@click.option("--teach-from", type=FOLDER, help="A station's record: learn from its marks.")
@click.option("--review", type=float, help="Send at most this share of good parts to a person.")
@click.option("--force", is_flag=True, help="Take a gamma or a lesson that would be refused.")
@click.option("--rollback", is_flag=True, help="Undo the last calibration and its lessons.")
@click.option("--dry-run", is_flag=True, help="Leave the model as it is.")
def calibrate_command(
    model: Path,
    device: Device,
    threads: int | None,
    good: list[Path],
    defective: list[Path],
    report: Path | None,
    format: str,
    best_f1: bool,
    teach_defective: tuple[Path, ...],
    teach_good: tuple[Path, ...],
    teach_from: Path | None,
    review: float | None,
    count_near_copies: bool,
    rollback: bool,
    dry_run: bool,
    force: bool,
    **options: float | None,
) -> None:
    """Set gamma on this site's good parts. Defective ones only check it, unless you ask."""
    own_the_process()
    method = _method(best_f1, **options)
    teaches = teach_defective or teach_good or teach_from
    if teaches and not (good or rollback):
        raise click.UsageError("teaching sets a new gamma, so give this site's --good photos too")
    if rollback and (
        good or defective or teaches or report or review is not None or method != Default()
    ):
        raise click.UsageError("--rollback takes no images and no method")
    if not (good or rollback or isinstance(method, Manual)):
        raise click.UsageError("give --good, --gamma or --rollback")
    scorer = Scorer(model, device, threads=threads)
    if rollback:
        roll_back(scorer, dry_run=dry_run, announce=partial(_show_earlier, format=format))
    else:
        marked = marked_photos(teach_from, scorer.model_id) if teach_from else {}
        with ExitStack() as on_failure:  # no report stays of a γ that was not stored
            calibrate(
                scorer,
                good,
                defective,
                method=method,
                review=review,
                teach_defective=joined(marked.get("defective", {}), teach_defective),
                teach_good=joined(marked.get("good", {}), teach_good),
                count_near_copies=count_near_copies,
                dry_run=dry_run,
                force=force,
                announce=partial(show, format=format, report=report, undo=on_failure),
            )
            on_failure.pop_all()
    log.info("%s", "dry run: the model is unchanged" if dry_run else _what_is_stored(scorer, model))
