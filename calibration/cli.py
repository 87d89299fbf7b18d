"""gpnd-calibrate and gpnd-evaluate."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from runtime import Scorer
from runtime.cli.options import (
    Command,
    Function,
    log,
    scorer_options,
    summary_format_option,
    together,
)
from runtime.model.calibration import Threshold
from runtime.scoring.engine import Device

from .assessment import Assessment
from .calibrate import calibrate, roll_back
from .evaluate import evaluate, read_test_set
from .methods import BestF1, Default, FalseReject, LeastCost, Manual, Method, MissRate
from .report import write_report

_INPUT = click.Path(exists=True, path_type=Path)


def _parts_option(label: str) -> Callable[[Function], Function]:
    return click.option(
        f"--{label}",
        type=_INPUT,
        multiple=True,
        callback=lambda _context, _option, paths: list({p.resolve(): p for p in paths}.values()),
        help=f"A folder of {label} parts, or a table. Repeat it for more.",
    )


_shared_options = together(
    scorer_options,
    _parts_option("good"),
    _parts_option("defective"),
    click.option("--count-near-copies", is_flag=True, help="For different parts that look alike."),
    click.option("--report", type=click.Path(dir_okay=False, path_type=Path), help="HTML file."),
    summary_format_option,
)


def _show(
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


def _show_earlier(earlier: Threshold, format: str) -> None:
    table = f"gamma {earlier.gamma:.4f} ({earlier.method}, {earlier.date:%Y-%m-%d})"
    click.echo(earlier.model_dump_json(exclude={"reference"}) if format == "json" else table)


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
@_shared_options
@click.option("--false-reject", type=float, help="Choose gamma to reject at most this share.")
@click.option("--confidence", type=float, help="Keep the rate with this probability.")
@click.option("--best-f1", is_flag=True, help="Choose gamma by the paper's best F1.")
@click.option("--miss-rate", type=float, help="Choose gamma to miss at most this share.")
@click.option("--miss-cost", type=float, help="Choose gamma by least cost: the price of a miss,")
@click.option("--reject-cost", type=float, help="the price of a false reject,")
@click.option("--defect-rate", type=float, help="and the share of defective parts on the line.")
@click.option("--gamma", type=float, help="Set gamma by hand.")
@click.option("--force", is_flag=True, help="Take a gamma that would be refused.")
@click.option("--rollback", is_flag=True, help="Return to the gamma before the current one.")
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
    count_near_copies: bool,
    rollback: bool,
    dry_run: bool,
    force: bool,
    **options: float | None,
) -> None:
    """Set gamma on this site's good parts. Defective ones only check it, unless you ask."""
    method = _method(best_f1, **options)
    if rollback and (good or defective or report or method != Default()):
        raise click.UsageError("--rollback takes no images and no method")
    if not (good or rollback or isinstance(method, Manual)):
        raise click.UsageError("give --good, --gamma or --rollback")
    scorer = Scorer(model, device, threads=threads)
    if rollback:
        roll_back(scorer, dry_run=dry_run, announce=partial(_show_earlier, format=format))
    else:
        with ExitStack() as on_failure:  # no report stays of a γ that was not stored
            calibrate(
                scorer,
                good,
                defective,
                method=method,
                count_near_copies=count_near_copies,
                dry_run=dry_run,
                force=force,
                announce=partial(_show, format=format, report=report, undo=on_failure),
            )
            on_failure.pop_all()
    log.info("dry run: the model is unchanged" if dry_run else f"gamma is stored in {model}")


@click.command(cls=Command)
@_shared_options
@click.option("--masks", type=_INPUT, help="A folder with a mask for each defective image.")
@click.argument("folder", required=False, type=_INPUT)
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
    _show(assessment, format, report)
