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
    if [getattr(layer, "groups", 0) for layer in layers] != [1, 0, len(variances), 0, 1, 0]:
        return {}  # a block of another build
    _, widened, depthwise, filtered, projection, last = layers
    gains = last.weight**2 / (last.running_var + last.eps)
    effects = variances * (gains @ projection.weight.flatten(1) ** 2)
    count = math.ceil((1 - share) * len(effects) / _LANES) * _LANES
    kept = effects.argsort(descending=True, stable=True)[:count].sort().values
    for layer in layers[:4]:
        for values in layer.state_dict(keep_vars=True).values():
            if values.ndim:
                values.data = values[kept]
    depthwise.groups, projection.weight.data = len(kept), projection.weight[:, kept]
    return {widened: kept, filtered: kept}
