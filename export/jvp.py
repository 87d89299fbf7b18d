"""The decoder's exact Jacobian-vector product, as ordinary operations that ONNX can hold."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def fold_batch_norm(network: nn.Sequential) -> nn.Sequential:
    """The same function in evaluation mode, with each batch norm merged into the layer before."""
    layers: list[nn.Module] = []
    for layer in network:
        if not isinstance(layer, nn.BatchNorm2d):
            layers.append(layer)
        elif isinstance(shape := layers[-1], nn.Unflatten):
            layers[-2] = nn.utils.fuse_linear_bn_eval(layers[-2], _flat(layer, shape))  # type: ignore[type-var]
        else:
            transposed = isinstance(layers[-1], nn.ConvTranspose2d)
            layers[-1] = nn.utils.fuse_conv_bn_eval(layers[-1], layer, transposed)  # type: ignore[type-var]
    return nn.Sequential(*layers).eval()


def _flat(norm: nn.BatchNorm2d, shape: nn.Unflatten) -> nn.BatchNorm1d:
    """`norm` as it acts on the values before they are unflattened."""
    pixels = int(torch.tensor(shape.unflattened_size[1:]).prod())
    flat = nn.BatchNorm1d(norm.num_features * pixels, norm.eps)
    state = norm.state_dict()
    flat.load_state_dict(
        {k: v.repeat_interleave(pixels) if v.ndim else v for k, v in state.items()}
    )
    return flat.eval()


class DecoderJvp(nn.Module):
    """z (P, n) and tangents (P, T, n), to f(z) (P, m) and J·v (P, T, m)."""

    def __init__(self, decoder: nn.Sequential) -> None:
        super().__init__()
        self.decoder = fold_batch_norm(decoder)

    def forward(self, z: Tensor, tangents: Tensor) -> tuple[Tensor, Tensor]:
        x, v = z, tangents
        for layer in self.decoder:
            x, v = _push(layer, x, v)
        return x, v


def _push(layer: nn.Module, x: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """The points (P, ...) and their tangents (P, T, ...) after `layer`."""
    y = layer(x)
    match layer:
        case nn.Linear():
            return y, F.linear(v, layer.weight)
        case nn.ConvTranspose2d(stride=stride, padding=tuple(padding)):
            maps = F.conv_transpose2d(v.flatten(0, 1), layer.weight, None, stride, padding)
            return y, maps.reshape(-1, v.shape[1], *y.shape[1:])
        case nn.Flatten() | nn.Unflatten():
            return y, v.reshape(-1, v.shape[1], *y.shape[1:])
        case nn.ReLU():
            slope = (x > 0).to(x.dtype)
        case nn.Sigmoid():
            slope = y * (1 - y)
        case nn.SiLU():
            slope = y + x.sigmoid() * (1 - y)
        case _:
            raise NotImplementedError(f"no tangent rule for {layer}")
    return y, v * slope[:, None]
