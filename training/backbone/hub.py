"""A backbone's published weights. The hub is asked only for those that this machine lacks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import timm
from huggingface_hub import constants
from huggingface_hub.errors import LocalEntryNotFoundError
from torch import nn

# Behind a mirror, people set a wait of decades. Beyond 24 days it overflows in the HTTP client.
_LONGEST_WAIT_S = 86_400


def published(name: str, file: Path | None) -> nn.Module:
    """By timm's name, with weights from `file`, or else from the cache, or else from the hub."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    constants.HF_HUB_DISABLE_TELEMETRY = True  # its variable is read only on the first import
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_S)
    if file:
        name, weights = name.removeprefix("timm/"), {"file": str(file)}
        with _offline():
            return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=weights)
    with suppress(LocalEntryNotFoundError), _offline():
        return timm.create_model(name, pretrained=True)
    return timm.create_model(name, pretrained=True)


@contextmanager
def _offline() -> Iterator[None]:
    """Online, the client asks the hub for a newer version even of a file that it has."""
    before, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = before
