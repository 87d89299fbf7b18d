"""gpnd-runtime bench."""

from itertools import islice
from pathlib import Path

import click

from ...inputs.image import load_frame
from ...scorer import Scorer
from ...scoring.engine import Device
from ..options import Command, scorer_options
from .timing import stand_in_frame, time_stages


@click.command(cls=Command)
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
