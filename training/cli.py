"""gpnd-train."""

from pathlib import Path
from typing import Any, get_args

import click

from runtime.cli.options import Command, device_option, log
from runtime.errors import needs_extra
from runtime.scoring.design import Kind
from runtime.scoring.engine import Device

from .settings import Objective, Preset, Settings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _list(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return [item.strip() for item in text.split(",")] if text else None


@click.command(cls=Command)
@click.argument("good", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--known-good",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Photos that are certainly good. None is left out as unusual.",
)
@click.option(
    "--teach-defective",
    multiple=True,
    type=click.Path(path_type=Path),
    help="As for gpnd-calibrate, so that the new model keeps the line's lessons.",
)
@click.option("--teach-good", multiple=True, type=click.Path(path_type=Path), help="Likewise.")
@click.option("--out", type=click.Path(path_type=Path), default="run.pt", show_default=True)
@click.option("--kind", type=click.Choice(get_args(Kind)), help="Default: patch.")
@click.option("--preset", type=click.Choice(get_args(Preset)), help="Default: fast.")
@click.option("--objective", type=click.Choice(get_args(Objective)))
@click.option("--settings", "file", type=_FILE, help="A TOML file with any setting.")
@click.option("--size", type=int, help="Work on about SIZE x SIZE pixels.")
@click.option("--roi", callback=_list, metavar="X,Y,W,H", help="Inspect only this box.")
@click.option("--ignore-mask", type=_FILE, help="An image that is white where not to inspect.")
@click.option("--white-level", type=int, help="The value of white in 16-bit images.")
@click.option("--shift", type=float, help="Good parts wander by this share. Default: as found.")
@click.option("--rotation", type=float, help="Good parts turn by this angle. Default: as found.")
@click.option("--backbone", help="A timm network's name; for patch, accurate adds a second to it.")
@click.option("--backbone-file", type=_FILE, help="Its weights, where there is no network.")
@click.option(
    "--second-backbone-file", type=_FILE, help="The same, for --preset accurate's second."
)
@click.option("--ignore-columns", callback=_list, metavar="A,B", help="Such as IDs and labels.")
@click.option("--header/--no-header", default=None, help="Whether the table names its columns.")
@click.option("--latent-size", type=int)
@click.option("--width", type=int, help="Of the networks.")
@click.option("--steps", type=int)
@click.option("--epochs", type=int, help="In the place of --steps.")
@click.option("--learning-rate", type=float)
@click.option("--seed", type=int)
@device_option
@click.option(
    "--pictures",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write loss curves, and the image kind's reconstructions and samples, into this folder.",
)
@click.option("--force", is_flag=True, help="Replace an existing checkpoint.")
def main(
    good: tuple[Path, ...],
    known_good: tuple[Path, ...],
    teach_defective: tuple[Path, ...],
    teach_good: tuple[Path, ...],
    out: Path,
    device: Device,
    pictures: Path | None,
    force: bool,
    **choices: Any,
) -> None:
    """Learn from GOOD: folders of images of good parts, or tables for --kind vector.

    After an interruption, the same command resumes.
    """
    settings = Settings.resolve(**choices)
    with needs_extra("train"):
        from .train import train
    checkpoint = train(
        good,
        out,
        settings,
        known_good=known_good,
        teach_defective=teach_defective or None,
        teach_good=teach_good or None,
        device=device,
        force=force,
    )
    if pictures:
        from .pictures import write_pictures

        write_pictures(checkpoint, pictures)
    log.info("wrote %s; next: gpnd-export --checkpoint %s", out, out)
