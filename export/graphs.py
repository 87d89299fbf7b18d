"""The ONNX graphs of a checkpoint, and the check that they compute what torch does."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from runtime.arrays import Floats
from runtime.model.manifest import DECODER, DECODER_JVP, ENCODER
from runtime.scoring.engine import Graph
from training.tracing import to_onnx

from .errors import ExportError
from .jvp import DecoderJvp

_TOLERANCE = 1e-3  # of the output's norm; rounding stays near 1e-6


def autoencoder_graphs(
    encoder: nn.Sequential, decoder: nn.Sequential, x: Tensor
) -> dict[str, bytes]:
    z, rows, tangents = encoder(x[:2]), {"x": ["P"], "z": ["P"]}, ["P", "T"]
    return {
        ENCODER: to_onnx(encoder, {"x": x[:2]}, ["z"], rows),
        DECODER: to_onnx(decoder, {"z": z}, ["x"], rows),
        DECODER_JVP: to_onnx(
            DecoderJvp(decoder),
            {"z": z, "tangents": torch.zeros(len(z), 3, z.shape[1])},
            ["x", "jv"],
            rows | {"tangents": tangents, "jv": tangents},
        ),
    }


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
