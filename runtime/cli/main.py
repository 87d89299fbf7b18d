"""gpnd-runtime."""

import json
import sys
from collections import Counter
from itertools import islice
from pathlib import Path

import click

from ..explain.text import LineWriter
from ..info import describe
from ..inputs.image import load_frame
from ..result import Result
from ..scorer import Scorer
from ..scoring.engine import Device
from .bench import stand_in_frame, time_stages
from .files import common_folder, save_overlay, score_paths
from .line import capture, serve, watch
from .options import EXIT_ERROR, EXIT_REJECT, Command, explain, format_option, log, scorer_options


@click.group(commands=[watch, capture, serve])
@click.version_option(package_name="gpnd")
def main() -> None:
    """Judge images, camera frames or table rows with an exported model."""


@main.command(cls=Command)
@scorer_options
@format_option
@click.option(
    "--overlays",
    type=click.Path(file_okay=False, path_type=Path),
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
    """Score files and folders. Exits with 0 if all pass, 1 on any reject, 2 on any error."""
    scorer = Scorer(model, device, threads=threads)
    if overlays and scorer.design.kind == "vector":
        raise click.UsageError("--overlays applies to images, not to rows")
    if scorer.threshold.provisional:
        log.info("gamma is provisional: set it on this site's images with gpnd-calibrate")
    writer, verdicts = LineWriter(sys.stdout, format), Counter[str]()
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
    log.info("%d pass, %d reject, %d error", *(verdicts[v] for v in ("pass", "reject", "error")))
    sys.exit(EXIT_ERROR if verdicts["error"] else EXIT_REJECT if verdicts["reject"] else 0)


@main.command(cls=Command)
@scorer_options
@click.option("--format", type=click.Choice(["table", "json"]), default="table")
def info(model: Path, device: Device, threads: int | None, format: str) -> None:
    """Show the model, its threshold and the provider that runs it."""
    facts = describe(Scorer(model, device, threads=threads))
    table = "\n".join(f"{name:18} {value}" for name, value in facts.items() if value is not None)
    click.echo(json.dumps(facts) if format == "json" else table)


@main.command(cls=Command)
@scorer_options
@click.option("--runs", type=click.IntRange(min=1), default=200, show_default=True)
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
def bench(model: Path, device: Device, threads: int | None, runs: int, path: Path | None) -> None:
    """Time frame to verdict, on the first frames in PATH or on one megapixel of noise."""
    scorer = Scorer(model, device, threads=threads)
    frames = list(islice(scorer.frames(path), 8)) if path else [stand_in_frame(scorer)]
    decoded = [load_frame(frame) if isinstance(frame, Path) else frame for frame in frames]
    click.echo(f"{'stage':12} {'p50 ms':>9} {'p99 ms':>9} {'max ms':>9}   {scorer.provider}")
    for stage, time in time_stages(scorer, decoded, runs).items():
        click.echo(f"{stage:12} {time.p50_ms:9.2f} {time.p99_ms:9.2f} {time.max_ms:9.2f}")
