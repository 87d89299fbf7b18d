"""The ONNX graphs of a checkpoint, and the check that they compute what torch does."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from runtime.arrays import Floats
from runtime.graphs import Graph
from runtime.manifest import DECODER, DECODER_JVP, ENCODER, FEATURES

from .errors import ExportError
from .jvp import DecoderJvp

_OPSET = 18
_TOLERANCE = 1e-3  # of the output's norm; rounding stays near 1e-6


def _to_onnx(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free: dict[str, list[str]]
) -> bytes:
    """`free` names the leading axes that may take any length."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: dict(enumerate(axes)) for name, axes in free.items()},
            opset_version=_OPSET,
            dynamo=False,
        )
    return buffer.getvalue()


def autoencoder_graphs(
    encoder: nn.Sequential, decoder: nn.Sequential, x: Tensor
) -> dict[str, bytes]:
    z, rows, tangents = encoder(x[:2]), {"x": ["P"], "z": ["P"]}, ["P", "T"]
    return {
        ENCODER: _to_onnx(encoder, {"x": x[:2]}, ["z"], rows),
        DECODER: _to_onnx(decoder, {"z": z}, ["x"], rows),
        DECODER_JVP: _to_onnx(
            DecoderJvp(decoder),
            {"z": z, "tangents": torch.zeros(len(z), 3, z.shape[1])},
            ["x", "jv"],
            rows | {"tangents": tangents, "jv": tangents},
        ),
    }


def features_graph(descriptors: nn.Module, tile: Tensor) -> dict[str, bytes]:
    return {FEATURES: _to_onnx(descriptors, {"image": tile}, ["cells"], {})}


def check_autoencoder(
    graphs: Mapping[str, Graph], encoder: nn.Sequential, decoder: nn.Sequential, x: Tensor
) -> None:
    """The JVP is compared with autograd, which shares no code with the graph."""
    z = encoder(x)
    check_close(ENCODER, graphs[ENCODER](x.numpy()), z.numpy())
    check_close(DECODER, graphs[DECODER](z.numpy()), decoder(z).numpy())
    v = torch.randn(z.shape, generator=torch.Generator().manual_seed(0))
    expected_x, expected_jv = torch.autograd.functional.jvp(decoder, z, v)  # type: ignore[no-untyped-call]
    got_x, got_jv = graphs[DECODER_JVP].run(z.numpy(), v[:, None].numpy())
    check_close(DECODER_JVP, got_x, expected_x.numpy())
    check_close(DECODER_JVP, got_jv[:, 0], expected_jv.numpy())


def check_close(name: str, got: Floats, expected: Floats) -> None:
    """Nine samples in ten must agree, not all: at a ReLU's kink, rounding picks the slope."""
    errors = np.linalg.norm(got - expected, axis=-1) / (np.linalg.norm(expected, axis=-1) + 1e-6)
    if not (error := np.quantile(errors, 0.9)) <= _TOLERANCE:
        raise ExportError(f"{name} differs from PyTorch by {error:.2g}, so no model was written")
