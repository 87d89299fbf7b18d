"""The ONNX graphs of a checkpoint, and the check that they compute what torch does."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from runtime.arrays import Floats
from runtime.scoring.design import DECODER, DECODER_JVP, ENCODER
from runtime.scoring.engine import Graph
from training.tracing import to_onnx

from .errors import ExportError
from .jvp import DecoderJvp

_TOLERANCE = 1e-3  # of the output's norm; rounding stays near 1e-6
_AGREEING_TANGENTS = 0.9  # the share of samples whose J·v must be within the tolerance


def autoencoder_graphs(
    encoder: nn.Sequential, decoder: nn.Sequential, x: Tensor
) -> dict[str, bytes]:
    z, rows = encoder(x[:2]), {"x": ["P"], "z": ["P"]}
    return {
        ENCODER: to_onnx(encoder, {"x": x[:2]}, ["z"], rows),
        DECODER: to_onnx(decoder, {"z": z}, ["x"], rows),
        DECODER_JVP: to_onnx(
            DecoderJvp(decoder),
            {"z": z, "tangents": torch.zeros(len(z), 3, z.shape[1])},
            ["x", "jv"],
            rows | {"tangents": ["P", "T"]},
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
    _check_tangents(got_jv[:, 0], expected_jv.numpy())


def check_close(name: str, got: Floats, expected: Floats) -> None:
    """Every sample must agree. The last axis holds one sample's values."""
    _check_error(name, _relative_errors(got, expected).max())


def _check_tangents(got: Floats, expected: Floats) -> None:
    """A few may differ: at a ReLU's kink, rounding picks one of two slopes. Both are finite."""
    errors = _relative_errors(got, expected)
    share = _AGREEING_TANGENTS if np.isfinite(errors).all() else 1
    _check_error(DECODER_JVP, np.quantile(errors, share, method="lower"))


def _relative_errors(got: Floats, expected: Floats) -> Floats:
    distances: Floats = np.linalg.norm(got - expected, axis=-1)
    lengths: Floats = np.linalg.norm(expected, axis=-1)
    return distances / (lengths + 1e-6)


def _check_error(name: str, error: float) -> None:
    if not error <= _TOLERANCE:  # so that NaN fails too
        raise ExportError(f"{name} differs from PyTorch by {error:.2g}, so no model was written")
