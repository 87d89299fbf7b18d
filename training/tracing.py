"""A torch module as an ONNX graph."""

import io
import warnings

import torch
from torch import Tensor, nn

_OPSET = 18


def to_onnx(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free: dict[str, list[str]]
) -> bytes:
    """`free` names the leading axes that may take any length.

    By tracing, which needs no compiler stack and keeps the weights in the one file.
    """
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
