"""gpnd-runtime cameras."""

import json

import click

from ...errors import GpndError, needs_extra
from ...explain.text import printable
from ...line.sources import GENICAM
from ...line.sources.opencv import silence_opencv
from ...line.sources.usb import usb_cameras
from ..options import Command, log, summary_format_option


@click.command(cls=Command)
@summary_format_option
def cameras(format: str) -> None:
    """List the USB and GenICam cameras that are connected, as --camera takes them."""
    silence_opencv()
    found = usb_cameras() | _genicam_cameras()
    if format == "json":
        click.echo(json.dumps([{"camera": camera, "name": name} for camera, name in found.items()]))
    elif found:
        click.echo("\n".join(printable(f"{camera:28} {name}") for camera, name in found.items()))
    else:
        log.info("no camera was found")


def _genicam_cameras() -> dict[str, str]:
    try:
        with needs_extra("genicam"):
            from ...line.sources.genicam.producers import genicam_cameras
        return {f"{GENICAM}{serial}": name for serial, name in genicam_cameras().items()}
    except GpndError as error:
        log.info("GenICam cameras are not listed: %s", error)
        return {}
