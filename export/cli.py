"""gpnd-export."""

from pathlib import Path

import click

from runtime.cli.options import Command, log
from runtime.errors import needs_extra
from runtime.scorer import default_model


@click.command(cls=Command)
@click.option("--checkpoint", type=click.Path(path_type=Path), required=True)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default=default_model,
    help="The model folder. Default: $GPND_MODEL, then ./model.",
)
@click.option("--force", is_flag=True, help="Replace a model; the earlier one is kept beside it.")
def main(checkpoint: Path, out: Path, force: bool) -> None:
    """Turn a checkpoint into a model folder that runs without PyTorch."""
    with needs_extra("train"):
        from .export import export
    exported = export(checkpoint, out, force=force)
    log.info("the most suspicious of the frames in the checkpoint; remove any that are defective:")
    for source, deviations in exported.suspicious:
        log.info("  %5.1f deviations below the median  %s", deviations, source)
    log.info("wrote model %s to %s; next: gpnd-calibrate --good DIR", exported.model_id, out)
