"""Fewer channels inside a block that widens its input, filters it and projects it again."""

import math
from typing import Any

from torch import Tensor, nn

_LANES = 16  # onnxruntime's convolutions pad their channels to a multiple of 8 or 16


def prune(block: nn.Module, variances: Tensor, share: float) -> dict[nn.Module, Tensor]:
    """Drop up to `share` of the inner channels: those that move the block's output least.

    `variances` are theirs before the projection. Returns the channels that each inner norm keeps.
    """
    layers: list[Any] = [c for c in block.children() if isinstance(c, nn.Conv2d | nn.BatchNorm2d)]
    if not _is_inverted_residual(layers, len(variances)):
        return {}
    widening, widening_norm, depthwise, depthwise_norm, projection, output_norm = layers
    # A channel's effect is the variance that it adds to the block's output, after the last norm.
    gains = output_norm.weight**2 / (output_norm.running_var + output_norm.eps)
    effects = variances * (gains @ projection.weight.flatten(1) ** 2)
    count = math.ceil((1 - share) * len(effects) / _LANES) * _LANES
    kept = effects.argsort(descending=True, stable=True)[:count].sort().values
    for layer in (widening, widening_norm, depthwise, depthwise_norm):
        _keep_outputs(layer, kept)
    depthwise.groups, projection.weight.data = len(kept), projection.weight[:, kept]
    return {widening_norm: kept, depthwise_norm: kept}


def _is_inverted_residual(layers: list[Any], channels: int) -> bool:
    """A full, a depthwise and a full convolution, each followed by a batch norm."""
    full, depthwise, norm = 1, channels, None  # a convolution's `groups`; a norm has none
    groups = [getattr(layer, "groups", norm) for layer in layers]
    return groups == [full, norm, depthwise, norm, full, norm]


def _keep_outputs(layer: nn.Module, channels: Tensor) -> None:
    for values in layer.state_dict(keep_vars=True).values():
        if values.ndim:  # all but a norm's count of batches
            values.data = values[channels]
