"""A backbone made cheaper for one product, whose frames all look much alike."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from .pruning import prune

# The refit's penalty, as a share of each channel's variance. It holds the weights near the
# published ones in the directions that a few good frames say little about.
_RIDGE = 0.3
_PIXELS = 20_000  # about as many enter one regression
_REFITTED_SHRINKAGE = 4  # in side, from the largest map (stride 2) to those of stride 8


@dataclass
class _Seen:
    """What the backbone computes on the product's tiles, before anything in it is changed."""

    means: dict[nn.Module, Tensor] = field(default_factory=dict)  # of each batch norm's input
    sides: dict[nn.Module, int] = field(default_factory=dict)  # of each norm's map
    variances: dict[nn.Module, Tensor] = field(default_factory=dict)  # of the gated channels
    outputs: dict[nn.Module, Tensor] = field(default_factory=dict)  # of gates and projections


@torch.no_grad()
def streamline(network: nn.Module, tiles: Tensor, pruning: float = 0) -> None:
    """Remove steps that onnxruntime cannot merge into a convolution: each rereads a whole map.

    A squeeze-and-excite gate scales each channel by a factor that depends on the image. That factor
    becomes its mean over `tiles`, the network's (B, H, W, C) input, and is multiplied into the
    projection, the 1×1 convolution after the gate. Some SiLUs become ReLUs. Blocks on the smallest
    maps also lose the share `pruning` of their inner channels.
    """
    gated = dict(_gated_blocks(network))
    seen = _observe(network, gated, tiles)
    for block, convolution in gated.items():
        gates = seen.outputs[block.se.gate].mean(dim=0)
        convolution.weight *= gates
        block.se = nn.Identity()
        sides = {seen.sides[layer] for layer in block.children() if layer in seen.sides}
        if sides and max(sides) == min(seen.sides.values()):
            # The weights now hold the gates, so pruning needs the variances from before them.
            ungated = seen.variances[convolution] / (gates.flatten() ** 2 + 1e-12)
            kept = prune(block, ungated, pruning)
            seen.means |= {norm: seen.means[norm][channels] for norm, channels in kept.items()}
    _rectify(seen.sides, list(gated))
    _refit(network, list(gated.values()), tiles, seen)


def _observe(network: nn.Module, gated: dict[Any, Any], tiles: Tensor) -> _Seen:
    seen = _Seen()

    def note_norm(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        seen.means[norm], seen.sides[norm] = inputs[0].mean(dim=(0, 2, 3)), inputs[0].shape[2]

    def note_variances(convolution: nn.Module, inputs: tuple[Tensor]) -> None:
        seen.variances[convolution] = inputs[0].var(dim=(0, 2, 3))

    def note_output(layer: nn.Module, _inputs: tuple[Tensor], output: Tensor) -> None:
        seen.outputs[layer] = output

    with ExitStack() as hooks:
        for norm in (module for module in network.modules() if isinstance(module, nn.BatchNorm2d)):
            hooks.enter_context(norm.register_forward_pre_hook(note_norm))
        for block, convolution in gated.items():
            hooks.enter_context(block.se.gate.register_forward_hook(note_output))
            hooks.enter_context(convolution.register_forward_pre_hook(note_variances))
            hooks.enter_context(convolution.register_forward_hook(note_output))
        network(tiles)
    return seen


def _refit(network: nn.Module, convolutions: list[nn.Module], tiles: Tensor, seen: _Seen) -> None:
    """Bring the changed network back towards what it computed before, in one pass over `tiles`.

    Each batch norm's mean moves as far as its input's mean has moved. Each of `convolutions` gets
    the correction that best restores its earlier output. Later layers see the corrected values.
    """

    def recentre(norm: Any, inputs: tuple[Tensor]) -> None:
        norm.running_mean += inputs[0].mean(dim=(0, 2, 3)) - seen.means[norm]

    def regress(convolution: Any, inputs: tuple[Tensor], output: Tensor) -> Any:
        lost = seen.outputs[convolution] - output
        convolution.weight += _regression(inputs[0], lost)[..., None, None]
        return convolution.forward(*inputs)

    with ExitStack() as hooks:
        for norm in seen.means:
            hooks.enter_context(norm.register_forward_pre_hook(recentre))
        for convolution in convolutions:
            hooks.enter_context(convolution.register_forward_hook(regress))
        network(tiles)


def _gated_blocks(network: nn.Module) -> Iterator[tuple[Any, Any]]:
    """Each block with a gate, and the 1×1 convolution that follows the gate."""
    for block in network.modules():
        for (name, gate), (_, following) in pairwise(block.named_children()):
            if name == "se" and hasattr(gate, "gate") and isinstance(following, nn.Conv2d):
                yield block, following


def _rectify(sides: dict[Any, int], blocks: list[nn.Module]) -> None:
    """Replace SiLU by the cheaper ReLU on the largest maps. `sides` are those of each norm's map.

    A block's last SiLU is replaced on smaller maps too, since the convolution after it is refitted
    and makes up for the change. The other SiLUs get inputs near zero, where the two differ most.
    """
    smooth = [norm for norm in sides if isinstance(getattr(norm, "act", None), nn.SiLU)]
    by_block = ([layer for layer in block.children() if layer in smooth] for block in blocks)
    before_refit = [norms[-1] for norms in by_block if norms]
    for norm in smooth:
        shrinkage = max(sides.values()) / sides[norm]
        if shrinkage <= (_REFITTED_SHRINKAGE if norm in before_refit else 1):
            _use_relu(norm)


def _use_relu(norm: Any) -> None:
    """An activation has no weights, so a marker records the change in the state dict.

    A checkpoint then refuses to load into a backbone that has its ReLUs in other places.
    """
    norm.act = nn.ReLU()
    norm.register_buffer("rectified", torch.ones(()))


def _regression(x: Tensor, y: Tensor) -> Tensor:
    """(C', C) ridge coefficients from one (B, C, H, W) map's pixels to another's."""
    stride = max(1, round((x[:, 0].numel() / _PIXELS) ** 0.5))
    x, y = (each[..., ::stride, ::stride].transpose(0, 1).flatten(1) for each in (x, y))
    x = x - x.mean(dim=1, keepdim=True)
    gram = x @ x.T
    ridge = _RIDGE * (gram.diag() + 0.01 * gram.diag().mean()) + 1e-6
    solution: Tensor = torch.linalg.solve(gram + ridge.diag(), x @ y.T)
    return solution.T
