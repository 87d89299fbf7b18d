"""A torch module as an ONNX graph."""

import warnings

import torch
from torch import Tensor, nn

_OPSET = 18
_SHARED_AXIS = "# The axis name: .* will not be used"  # said whenever two inputs share an axis


def to_onnx(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free: dict[str, list[str]]
) -> bytes:
    """The graph with its weights. `free` names each input's leading axes that may take any length.

    The examples in `inputs` must be at least 2 long on those axes, or torch fixes their length.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _SHARED_AXIS, UserWarning)
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=[dict(enumerate(free.get(name, []))) for name in inputs],
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, whose paths would enter the model's id
    content: bytes = program.model_proto.SerializeToString()
    return content
