"""A backbone made cheaper for one product, whose frames all look much alike."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn


@torch.no_grad()
def streamline(network: nn.Module, tiles: Tensor) -> None:
    """Drop the passes over memory that onnxruntime cannot merge into a convolution.

    Squeeze-and-excite gates become their means over `tiles`, the network's (B, H, W, C) input.
    SiLU becomes ReLU up to the first map of stride 4, and the batch norms take up the shift in
    means. Deeper layers work near SiLU's bend, and ReLU there changes the features too much.
    """
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    gated, means, sides = list(_gated_blocks(network)), {}, {}

    def note_input(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        means[norm], sides[norm] = inputs[0].mean(dim=(0, 2, 3)), inputs[0].shape[2]

    def note_gate(gate: nn.Module, _inputs: tuple[Tensor], output: Tensor) -> None:
        means[gate] = output.mean(dim=0)

    def recentre(norm: Any, inputs: tuple[Tensor]) -> None:
        norm.running_mean += inputs[0].mean(dim=(0, 2, 3)) - means[norm]

    with ExitStack() as hooks:
        for norm in norms:
            hooks.enter_context(norm.register_forward_pre_hook(note_input))
        for block, _ in gated:
            hooks.enter_context(block.se.gate.register_forward_hook(note_gate))
        network(tiles)
    for block, convolution in gated:
        convolution.weight *= means[block.se.gate]
        block.se = nn.Identity()
    smooth = [norm for norm in norms if isinstance(getattr(norm, "act", None), nn.SiLU)]
    for norm in smooth[: 1 + sum(2 * sides[norm] >= tiles.shape[1] for norm in smooth)]:
        norm.act = nn.ReLU()
    with ExitStack() as hooks:
        for norm in norms:
            hooks.enter_context(norm.register_forward_pre_hook(recentre))
        network(tiles)


def _gated_blocks(network: nn.Module) -> Iterator[tuple[Any, Any]]:
    """Each block with a gate, and the 1×1 convolution that follows the gate."""
    for block in network.modules():
        for gate, following in pairwise(block.children()):
            if isinstance(gate, SqueezeExcite) and isinstance(following, nn.Conv2d):
                yield block, following
