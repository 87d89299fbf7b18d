"""A backbone made cheaper for one product, whose frames all look much alike."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from .clutter import cluttered
from .pruning import inverted_residual, narrow, prune

# The refit's penalty, as a share of each channel's variance. It holds the weights near the
# published ones in the directions that a few good frames say little about.
_RIDGE = 0.3
_PIXELS = 20_000  # about as many enter one regression
_CLUTTER_WEIGHT = 2  # in pruning, beside the product's own frames
_TO_STRIDE_8 = 4  # the shrinkage in side from the largest map, which has stride 2


@dataclass
class _Seen:
    """What the backbone computes on the product's tiles, before anything in it is changed."""

    means: dict[nn.Module, Tensor] = field(default_factory=dict)  # of each batch norm's input
    sides: dict[nn.Module, int] = field(default_factory=dict)  # of each norm's map
    outputs: dict[nn.Module, Tensor] = field(default_factory=dict)  # of gates and projections


@torch.no_grad()
def streamline(network: nn.Module, tiles: Tensor, pruning: float = 0) -> None:
    """Remove steps that onnxruntime cannot merge into a convolution: each rereads a whole map.

    A squeeze-and-excite gate scales each channel by a factor that depends on the image. That factor
    becomes its mean over `tiles`, the network's (B, H, W, C) input, and is multiplied into the
    projection, the 1×1 convolution after the gate. Some SiLUs become ReLUs. Blocks lose the
    share `pruning` of their inner channels, but for those of stride 8, which see the texture.
    """
    gated = dict(_gated_blocks(network))
    seen = _observe(network, gated, tiles)
    texture_side = math.ceil(max(seen.sides.values(), default=0) / _TO_STRIDE_8)
    others = [b for b, c in gated.items() if seen.outputs[c].shape[2] != texture_side]
    pruned = list(filter(inverted_residual, others)) if pruning else []
    clutter = _scatters(network, pruned, cluttered(tiles)) if pruned else {}
    for block, convolution in gated.items():
        convolution.weight *= seen.outputs[block.se.gate].mean(dim=0)
        block.se = nn.Identity()
    _rectify(seen.sides, list(gated))
    _refit(network, gated, tiles, seen, clutter, pruning)


def _observe(network: nn.Module, gated: dict[Any, Any], tiles: Tensor) -> _Seen:
    seen = _Seen()

    def note_norm(norm: nn.Module, inputs: tuple[Tensor]) -> None:
        seen.means[norm], seen.sides[norm] = inputs[0].mean(dim=(0, 2, 3)), inputs[0].shape[2]

    def note_output(layer: nn.Module, _inputs: tuple[Tensor], output: Tensor) -> None:
        seen.outputs[layer] = output

    with ExitStack() as hooks:
        for norm in (module for module in network.modules() if isinstance(module, nn.BatchNorm2d)):
            hooks.enter_context(norm.register_forward_pre_hook(note_norm))
        for block, convolution in gated.items():
            hooks.enter_context(block.se.gate.register_forward_hook(note_output))
            hooks.enter_context(convolution.register_forward_hook(note_output))
        network(tiles)
    return seen


def _scatters(network: nn.Module, blocks: list[Any], tiles: Tensor) -> dict[nn.Module, Tensor]:
    """(C, C), of each block's inner channels before its gate."""
    found: dict[nn.Module, Tensor] = {}

    def note(block: nn.Module, _gate: nn.Module, inputs: tuple[Tensor]) -> None:
        found[block] = _scatter(_pixels(inputs[0]))

    with ExitStack() as hooks:
        for block in blocks:
            hooks.enter_context(block.se.register_forward_pre_hook(partial(note, block)))
        network(tiles)
    return found


def _refit(
    network: nn.Module,
    gated: dict[Any, Any],
    tiles: Tensor,
    seen: _Seen,
    clutter: dict[nn.Module, Tensor],
    pruning: float,
) -> None:
    """Bring the changed network back towards what it computed before, in one pass over `tiles`.

    Each batch norm's mean moves as far as its input's mean has moved. Each projection gets the
    correction that best restores its earlier output, and is pruned if it has a scatter under
    `clutter`. Later layers see the results.
    """
    kept: dict[nn.Module, Tensor] = {}

    def recentre(norm: Any, inputs: tuple[Tensor]) -> None:
        norm.running_mean += inputs[0].mean(dim=(0, 2, 3)) - seen.means[norm]

    def regress(block: nn.Module, projection: Any, inputs: tuple[Tensor], output: Tensor) -> Any:
        x, lost = _pixels(inputs[0]), _pixels(seen.outputs[projection] - output)
        scatter = _scatter(x)
        projection.weight += torch.linalg.solve(scatter, x @ lost.T).T[..., None, None]
        if block in clutter:
            kept[block] = prune(block, scatter + _CLUTTER_WEIGHT * clutter[block], pruning)
        return projection.forward(*inputs)

    with ExitStack() as hooks:
        for norm in seen.means:
            hooks.enter_context(norm.register_forward_pre_hook(recentre))
        for block, projection in gated.items():
            hooks.enter_context(projection.register_forward_hook(partial(regress, block)))
        network(tiles)
    for block, channels in kept.items():
        narrow(block, channels)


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
        if shrinkage <= (_TO_STRIDE_8 if norm in before_refit else 1):
            _use_relu(norm)


def _use_relu(norm: Any) -> None:
    """An activation has no weights, so a marker records the change in the state dict.

    A checkpoint then refuses to load into a backbone that has its ReLUs in other places.
    """
    norm.act = nn.ReLU()
    norm.register_buffer("rectified", torch.ones(()))


def _pixels(maps: Tensor) -> Tensor:
    """(C, N): some pixels of (B, C, H, W) maps, less their mean."""
    stride = max(1, round((maps[:, 0].numel() / _PIXELS) ** 0.5))
    pixels = maps[..., ::stride, ::stride].transpose(0, 1).flatten(1)
    return pixels - pixels.mean(dim=1, keepdim=True)


def _scatter(pixels: Tensor) -> Tensor:
    """(C, C), with the ridge."""
    gram = pixels @ pixels.T
    return gram + (_RIDGE * (gram.diag() + 0.01 * gram.diag().mean()) + 1e-6).diag()
