"""What all the commands share: logging, errors without tracebacks, and common options."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from .errors import GpndError
from .formats import FORMATS, printable
from .graphs import Device
from .scorer import default_model

EXIT_REJECT, EXIT_ERROR, EXIT_INTERRUPTED = 1, 2, 130

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger("gpnd")


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        return level + printable(record.getMessage())


class Command(click.Command):
    """Logs to standard error, and ends with a message and exit code 2 on a named error."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe would use a code page
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        handler = logging.StreamHandler()
        handler.setFormatter(_OneLine())
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except (GpndError, OSError, MemoryError) as error:
            log.error("%s", str(error) or "there is not enough memory")
            ctx.exit(EXIT_ERROR)
        except KeyboardInterrupt:
            log.error("interrupted")
            ctx.exit(EXIT_INTERRUPTED)
        finally:
            log.removeHandler(handler)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports of libraries that only one extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise GpndError(
            f'this needs {error.name}: in the project\'s folder, run pip install ".[{extra}]"'
        ) from None


def scorer_options(function: Function) -> Function:
    """Adds `model`, `device` and `threads`."""
    for option in (
        click.option("--threads", type=click.IntRange(min=1), help="Default: one for each core."),
        device_option,
        click.option(
            "--model",
            type=click.Path(path_type=Path),
            default=default_model,
            help="The model folder. Default: $GPND_MODEL, then ./model.",
        ),
    ):
        function = option(function)
    return function


device_option = click.option(
    "--device", type=click.Choice(get_args(Device)), default="auto", show_default=True
)
format_option = click.option(
    "--format", type=click.Choice(FORMATS), default="table", show_default=True
)
