"""gpnd-runtime."""

import click

from ..allocator import own_the_process
from .capture import capture
from .find import find
from .info import info
from .machine.bench import bench
from .machine.cameras import cameras
from .score import score
from .serve import serve
from .watch import watch


@click.group(commands=[score, info, bench, watch, find, capture, cameras, serve])
@click.version_option(package_name="gpnd")
def main() -> None:
    """Judge images, camera frames or table rows with an exported model."""
    own_the_process()
