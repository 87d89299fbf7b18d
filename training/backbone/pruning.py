"""Fewer channels inside a block that widens its input, filters it and projects it again."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_LANES = 16  # onnxruntime's convolutions pad their channels to a multiple of 8 or 16


def prune(block: nn.Module, scatter: Tensor, share: float) -> Tensor:
    """Make the projection do without up to `share` of the inner channels, and mark the others.

    One by one, the channel goes that the others can best stand in for, and they take over its work
    (Hassibi and Stork's optimal brain surgeon). `scatter` is the channels' (C, C).
    """
    *_, projection, norm = inverted_residual(block)
    gains = (norm.weight**2 / (norm.running_var + norm.eps)).double()
    weights, inverse = projection.weight.flatten(1).double(), scatter.double().inverse()
    kept = torch.ones_like(scatter[0], dtype=torch.bool)
    for _ in range(len(kept) - math.ceil((1 - share) * len(kept) / _LANES) * _LANES):
        losses = gains @ weights**2 / inverse.diagonal()
        gone = torch.where(kept, losses, torch.inf).argmin()
        stand_in, kept[gone] = inverse[gone] / inverse[gone, gone], False
        weights -= torch.outer(weights[:, gone], stand_in)
        inverse -= torch.outer(inverse[:, gone], stand_in)
    projection.weight.copy_(weights[..., None, None])
    return kept


def narrow(block: nn.Module, channels: Tensor) -> None:
    """Remove all inner channels but these."""
    *inner, projection, _ = inverted_residual(block)
    for values in (v for layer in inner for v in layer.state_dict(keep_vars=True).values()):
        if values.ndim:  # all but a norm's count of batches
            values.data = values[channels]
    projection.weight.data = projection.weight[:, channels]
    inner[2].groups = len(inner[2].weight)


def narrow_as(network: nn.Module, state: dict[str, Tensor]) -> None:
    """Give each block as many inner channels as it has in `state`, which can then be loaded."""
    names = {layer: name for name, layer in network.named_modules()}
    for block in network.modules():
        if layers := inverted_residual(block):
            narrow(block, torch.arange(len(state[f"{names[layers[0]]}.weight"])))


def inverted_residual(block: nn.Module) -> list[Any]:
    """A full, a depthwise and a full convolution, each followed by a batch norm; or else none."""
    layers: list[Any] = [c for c in block.children() if isinstance(c, nn.Conv2d | nn.BatchNorm2d)]
    full, depthwise, norm = 1, layers and len(layers[0].weight), None  # a norm has no `groups`
    groups = [getattr(layer, "groups", norm) for layer in layers]
    return layers if groups == [full, norm, depthwise, norm, full, norm] else []
