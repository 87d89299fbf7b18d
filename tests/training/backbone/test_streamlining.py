"""The backbone: streamlining, pruning and whitening."""

import copy

import numpy as np
import onnx
import pytest
import torch

from examples import parts
from training.backbone.descriptors import Descriptors
from training.backbone.pruning import narrow, prune
from training.backbone.streamlining import streamline
from training.errors import CheckpointError
from training.settings import Settings


@pytest.fixture(scope="module")
def descriptors():
    return Descriptors.pretrained(Settings.resolve(streamline=False).features, tiles([0]))


def tiles(seeds):
    frames = [parts.draw_part(np.random.default_rng(seed))[0][::3, ::3] for seed in seeds]
    return torch.from_numpy(np.stack(frames)[:, :112] / np.float32(255))


def test_streamlining_keeps_the_descriptors_and_drops_the_gates(descriptors):
    streamline(light := copy.deepcopy(descriptors), tiles(range(4)))
    before, after = descriptors(tiles([9])), light(tiles([9]))
    assert (after - before).norm() < 0.25 * (before - before.mean(dim=(0, 1, 2))).norm()
    graphs = (onnx.load_from_string(d.graph((64, 64, 3))) for d in (descriptors, light))
    published, left = (sum(node.op_type == "ReduceMean" for node in g.graph.node) for g in graphs)
    assert (published - left, left) == (11, 3)  # the gates, and the three parts' lengths


def test_pruning_drops_the_channels_that_matter_least(descriptors):
    streamline(whole := copy.deepcopy(descriptors), tiles(range(4)))
    streamline(pruned := copy.deepcopy(descriptors), tiles(range(4)), 0.35)
    widths = [[len(b.conv_pw.weight) for b in stage] for stage in pruned.backbone.blocks[1:]]
    assert widths == [[64, 96], [144, 240], [160, 320, 320], [320, 448, 448]]
    before, after = whole(tiles([9])), pruned(tiles([9]))
    assert (after - before).norm() < 0.2 * (before - before.mean(dim=(0, 1, 2))).norm()


@pytest.mark.parametrize("side", [16, 48, 112])
def test_a_restored_backbone_is_streamlined_alike_at_any_size(side):
    settings, frames = Settings.resolve().features, tiles(range(2))[:, :side, :side]
    made = Descriptors.pretrained(settings, frames)
    assert torch.equal(Descriptors.restored(settings, made.state_dict())(frames), made(frames))


def test_the_channel_that_is_pruned_is_one_that_another_can_stand_in_for(descriptors):
    block = copy.deepcopy(descriptors.backbone.blocks[1][0])
    channels = torch.randn(80, 5000, generator=torch.Generator().manual_seed(0))
    channels = torch.cat([channels, 3 * channels[:16]])  # the largest, but only copies
    before = block.conv_pwl.weight.flatten(1) @ channels
    kept = prune(block, channels @ channels.T + 1e-2 * torch.eye(96), 0.2)
    assert kept.sum() == 80 and (kept[:16] != kept[80:]).all()
    narrow(block, kept)
    np.testing.assert_allclose(block.conv_pwl.weight.flatten(1) @ channels[kept], before, atol=0.01)


def test_weights_fitted_to_other_activations_are_refused():
    state = Descriptors.pretrained(settings := Settings.resolve().features, tiles([0])).state_dict()
    del state["backbone.bn1.rectified"]
    with pytest.raises(CheckpointError, match="other layers"):
        Descriptors.restored(settings, state)


def test_each_backbone_is_whitened_by_itself():
    settings = Settings.resolve(second_backbone=Settings.resolve().features.backbone).features
    twins, frames = Descriptors.pretrained(settings, tiles([0])), tiles(range(20))
    twins.whiten(raw := twins(frames).flatten(0, 2), 0.5)
    cells = twins(frames).flatten(0, 2)
    np.testing.assert_allclose(cells, twins.project(raw), atol=0.01)
    for main_axes in (cells[:, 214:264], cells[:, -50:]):
        covariance = torch.cov(main_axes.T)
        np.testing.assert_allclose(covariance / covariance[0, 0], np.eye(50), atol=0.01)


def test_a_descriptor_looks_at_the_middle_of_its_cell(descriptors):
    random = torch.Generator().manual_seed(0)
    frames = (0.4 + 0.2 * torch.rand(8, 112, 144, 3, generator=random)).requires_grad_()
    probe = torch.randn(8, 40, generator=random)
    (pull,) = torch.autograd.grad((descriptors(frames)[:, 3, 4, :40] * probe).sum(), frames)
    weight = pull.square().sum(dim=(0, 3)).numpy()
    centre = [np.average(axis, weights=weight) for axis in np.indices(weight.shape)]
    assert centre == pytest.approx([3 * 16 + 7.5, 4 * 16 + 7.5], abs=2)
