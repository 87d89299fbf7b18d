"""A torch module as an ONNX graph."""

from pathlib import Path

import numpy as np
import pytest
import torch

from runtime.scoring.engine import CPU, Graph
from training.tracing import to_onnx


class Product(torch.nn.Module):
    def forward(self, a, b):
        return a * b


@pytest.mark.filterwarnings("error")
def test_a_graph_is_made_quietly_takes_any_length_and_holds_no_local_path(capfd):
    inputs = {"a": torch.ones(2, 3), "b": torch.ones(2, 3)}
    content = to_onnx(Product(), inputs, ["product"], {"a": ["P"], "b": ["P"]})
    assert capfd.readouterr() == ("", "")
    assert Path(__file__).name.encode() not in content
    for length in (1, 5):
        twos = np.full((length, 3), 2, np.float32)
        np.testing.assert_array_equal(Graph(content, CPU, 1)(twos, twos), 2 * twos)
