"""The errors that the library raises. Each message is fit to show to a user."""

from collections.abc import Iterator
from contextlib import contextmanager


class GpndError(Exception):
    """Base of every error that names its own cause."""


class FrameError(GpndError, ValueError):
    """An image or a row cannot be scored."""


class ModelError(GpndError):
    """A model folder is missing, damaged or not meant for this version."""


class DeviceError(GpndError):
    """The chosen device cannot run the model."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports of libraries that only one extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise GpndError(
            f'this needs {error.name}: in the project\'s folder, run pip install ".[{extra}]"'
        ) from None
