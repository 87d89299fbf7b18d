"""What all the commands share: logging, errors without tracebacks, and common options."""

import io
import logging
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from ..errors import GpndError
from ..explain.text import FORMATS, is_unicode, printable
from ..inputs.decoding import is_out_of_memory
from ..scorer import default_model
from ..scoring.engine import Device
from ..verdicts import EXIT_ERROR

EXIT_INTERRUPTED = 130
_NOT_UNICODE = "it is not text in UTF-8: check the encoding of the terminal or the script"

FOLDER = click.Path(file_okay=False, path_type=Path)
NAMING_FILES = click.UNPROCESSED  # text that, like a file's name, need not be UTF-8

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger("gpnd")


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        return level + printable(record.getMessage())


class Command(click.Command):
    """Refuses repeats and garbled text, logs to standard error, and ends a failure with code 2."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click itself would keep the last of an option's values, and drop the others."""
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, click.Option) and not option.multiple:
                name = "/".join(option.opts + option.secondary_opts)
                ctx.fail(f"{name} is given {times} times, but can be given only once")
            if option.type is click.STRING and not is_unicode("".join(values[option.name or ""])):
                raise click.BadParameter(_NOT_UNICODE, ctx, option)
        with _reporting(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe would use a code page
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        with _reporting(ctx):
            return super().invoke(ctx)


@contextmanager
def _reporting(ctx: click.Context) -> Iterator[None]:
    """Python and click end most failures with exit code 1, which here means a reject."""
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    except (click.UsageError, click.exceptions.Exit):
        raise
    except (KeyboardInterrupt, click.Abort):
        log.error("interrupted")
        ctx.exit(EXIT_INTERRUPTED)
    except Exception as error:
        log.error("%s", explain(error))
        ctx.exit(EXIT_ERROR)
    finally:
        log.removeHandler(handler)


def explain(error: Exception) -> str:
    """One line. For an error that nothing foresaw, it says where that arose."""
    if is_out_of_memory(error):
        return "there is not enough memory"
    if isinstance(error, GpndError | OSError | click.ClickException):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"unexpected {type(error).__name__} at {place.filename}:{place.lineno}: {error}"


def together(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """One decorator for several options, which --help shows in this order."""

    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


device_option = click.option(
    "--device", type=click.Choice(get_args(Device)), default="auto", show_default=True
)
scorer_options = together(
    click.option(
        "--model",
        type=click.Path(path_type=Path),
        default=default_model,
        help="The model folder. Default: $GPND_MODEL, then ./model.",
    ),
    device_option,
    click.option("--threads", type=click.IntRange(min=1), help="Default: one for each core."),
)
format_option = click.option(
    "--format", type=click.Choice(FORMATS), default="table", show_default=True
)
summary_format_option = click.option(
    "--format", type=click.Choice(["table", "json"]), default="table"
)
