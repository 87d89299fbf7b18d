"""gpnd-runtime serve."""

import threading
from contextlib import closing
from pathlib import Path

import click

from ..errors import needs_extra
from ..line.assembly import http_token
from ..line.settings import Address
from ..scorer import Scorer
from ..scoring.engine import Device
from .line_options import address_option, on_signal
from .options import Command, log, scorer_options


@click.command(cls=Command)
@scorer_options
@address_option("--http", default="8000", show_default=True)
def serve(model: Path, device: Device, threads: int | None, http: Address) -> None:
    """Score images sent by HTTP. /openapi.json describes the API."""
    with needs_extra("line"):
        from ..line.http.score_api import score_app
        from ..line.http.server import WebServer
    app = score_app(Scorer(model, device, threads=threads), http_token())
    stopped = threading.Event()
    on_signal(stopped.set)
    with closing(WebServer(app, http, http_token())) as server:
        log.info("listening on %s", server.url)
        while not stopped.wait(1):  # Windows delivers Ctrl-C only between waits
            pass
