"""The graphs against torch, and the check that export makes of them."""

from operator import mul

import numpy as np
import pytest
import torch

from export import jvp
from export.errors import ExportError
from export.export import export
from export.graphs import autoencoder_graphs, check_autoencoder, check_close
from runtime.scoring.design import DECODER, DECODER_JVP, ENCODER, FEATURES
from runtime.scoring.engine import CPU, Graph
from training.networks.architectures import Convolutional, Dense


@pytest.mark.parametrize(
    ("architecture", "size"),
    [(Dense(20, 32), 20), (Convolutional(32, 1, 8), 1024), (Convolutional(64, 3, 32), 12288)],
)
def test_the_jvp_graph_equals_jacfwd(architecture, size):
    torch.manual_seed(0)
    encoder, decoder = architecture.encoder(5).eval(), architecture.decoder(5)
    for parameter in decoder.parameters():  # batch norm must not be the identity
        parameter.data += 0.1 * torch.randn_like(parameter)
    decoder(3 * torch.randn(64, 5))
    decoder.eval().requires_grad_(False)
    files = autoencoder_graphs(encoder.requires_grad_(False), decoder, torch.rand(2, size))
    z = torch.randn(7, 5)
    basis = np.tile(np.eye(5, dtype=np.float32), (7, 1, 1))
    x, jacobian_t = Graph(files[DECODER_JVP], CPU, 1).run(z.numpy(), basis)
    expected = torch.stack([torch.func.jacfwd(lambda v: decoder(v[None])[0])(v) for v in z])
    np.testing.assert_allclose(x, decoder(z), atol=1e-4)
    np.testing.assert_allclose(jacobian_t, expected.mT, atol=1e-4 * expected.abs().max().item())


@pytest.mark.parametrize("gains", [(1.01, 1), (1, 1.01)], ids=["point", "tangents"])
def test_a_graph_that_disagrees_leaves_no_model(vector_model, tmp_path, monkeypatch, gains):
    push = jvp._push
    monkeypatch.setattr(jvp, "_push", lambda *given: tuple(map(mul, push(*given), gains)))
    with pytest.raises(ExportError, match=r"decoder_jvp\.onnx differs"):
        export(vector_model.parent / "run.pt", tmp_path / "model")
    assert not any(tmp_path.iterdir())


@pytest.fixture(scope="module")
def check():
    """The check of 100 samples, after one output of one graph is spoilt in the first few."""
    torch.manual_seed(0)
    encoder, decoder, x = Dense(9, 8).encoder(3), Dense(9, 8).decoder(3), torch.randn(100, 9)
    networks = encoder.requires_grad_(False), decoder.requires_grad_(False)
    files = autoencoder_graphs(*networks, x)

    def check(name, output, samples, gain=1.01):
        graphs = {file: Graph(content, CPU, 1) for file, content in files.items()}
        run = graphs[name].run

        def spoilt(*inputs):
            outputs = run(*inputs)
            outputs[output][:samples] *= gain
            return outputs

        graphs[name].run = spoilt
        check_autoencoder(graphs, *networks, x)

    return check


@pytest.mark.parametrize("name", [ENCODER, DECODER, DECODER_JVP])
def test_one_wrong_sample_fails_the_check(check, name):
    with pytest.raises(ExportError, match=f"{name} differs"):
        check(name, output=0, samples=1)


def test_a_few_tangents_may_differ_but_must_be_finite(check):
    check(DECODER_JVP, output=1, samples=5)
    for fault in ({"samples": 15}, {"samples": 1, "gain": np.nan}, {"samples": 1, "gain": np.inf}):
        with pytest.raises(ExportError, match=f"{DECODER_JVP} differs"):
            check(DECODER_JVP, output=1, **fault)


def test_one_wrong_cell_fails_the_check():
    got, expected = np.ones((2, 2, 400, 8))
    got[1, 7] *= 1.01
    with pytest.raises(ExportError, match=f"{FEATURES} differs"):
        check_close(FEATURES, got, expected)
