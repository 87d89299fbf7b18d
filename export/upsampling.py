"""The decoder's transposed convolutions with 25 products in the place of 64, by Toom-Cook.

Along one axis, a kernel of 4 at stride 2 is two kernels of 2, for the even and the odd outputs.
Each multiplies a block of 4 inputs as polynomials do, and values at 5 points give that product.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_BLOCK, _POINTS = 4, 5
# With fewer channels, the transforms cost more than they save.
_FEWEST_OUTPUTS, _INPUTS_PER_SIDE = 8, 4
_POWERS = np.vander([0, 1, -1, 0.5, -2], increasing=True)  # from coefficients to values


def _to_values(side: int) -> Tensor:
    """(points × blocks, side)."""
    matrix = np.einsum("pi,ab->pabi", _POWERS[:, :_BLOCK], np.eye(side // _BLOCK))
    return torch.tensor(matrix.reshape(-1, side), dtype=torch.float32)


def _to_outputs(side: int) -> Tensor:
    """(2 × side, phases × points × blocks). Neighbouring blocks overlap, and add up."""
    matrix = np.zeros((side + 1, 2, 2, _POINTS, side // _BLOCK))
    for phase, block in np.ndindex(2, side // _BLOCK):
        matrix[_BLOCK * block :][:_POINTS, phase, phase, :, block] = np.linalg.inv(_POWERS)
    return torch.tensor(matrix.reshape(2 * side + 2, -1)[1:-1], dtype=torch.float32)


def _kernel_values(weight: Tensor) -> Tensor:
    """(phases, points, 1, phases, points, C, C'). onnxruntime computes it once, on loading."""
    taps = np.einsum("pi,ab->apib", _POWERS[:, :2], np.eye(2)).reshape(-1, 4)
    values = torch.tensor(np.kron(taps, taps), dtype=torch.float32) @ weight.reshape(-1, 16).t()
    return values.reshape(2, _POINTS, 1, 2, _POINTS, *weight.shape[:2])


def _on_both_axes(matrix: Tensor, x: Tensor) -> Tensor:
    """x has its two axes of pixels first."""
    rows, side = matrix.shape
    return matrix @ (matrix @ x.reshape(side, -1)).reshape(rows, side, -1)


def upsample(x: Tensor, weight: Tensor) -> Tensor:
    """`conv_transpose2d(x, weight, stride=2, padding=1)` for square (P, T, C, H, W) maps.

    onnxruntime cancels one layer's last permutation against the next one's first.
    """
    count, side, (inputs, outputs) = x.shape[1], int(x.shape[3]), weight.shape[:2]
    if outputs < _FEWEST_OUTPUTS or inputs < _INPUTS_PER_SIDE * side:
        maps = F.conv_transpose2d(x.flatten(0, 1), weight, stride=2, padding=1)
        return maps.reshape(-1, count, outputs, 2 * side, 2 * side)
    values = _on_both_axes(_to_values(side), x.permute(3, 4, 0, 1, 2))
    values = values.reshape(_POINTS, side // _BLOCK, 1, _POINTS, -1, inputs)
    pixels = _on_both_axes(_to_outputs(side), values @ _kernel_values(weight))
    return pixels.reshape(2 * side, 2 * side, -1, count, outputs).permute(2, 3, 4, 0, 1)
