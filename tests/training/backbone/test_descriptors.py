"""Backbones from files."""

import os

import timm
import torch

from runtime import Scorer
from tests.support import command


def test_two_backbones_from_files_need_no_network(data, tmp_path):
    network = timm.create_model("test_resnet")
    fine, coarse = (stage["num_chs"] for stage in network.feature_info[2:4])
    torch.save(network.state_dict(), weights := tmp_path / "weights.pth")
    small = "views = 8\nsize = 64\nsteps = 2\nwidth = 8\nsecond_backbone = 'test_resnet'"
    (tmp_path / "small.toml").write_text(small)
    offline = {
        "cwd": tmp_path,
        "env": os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)},
    }
    options = ["--backbone", "test_resnet", "--backbone-file", weights, "--settings", "small.toml"]
    half = command("gpnd-train", data / "site", *options, **offline)
    assert "give its weights with --second-backbone-file" in half.stderr
    options += ["--second-backbone-file", weights]
    trained = command("gpnd-train", data / "site", *options, **offline)
    assert "one cell covers 96.0x120.0 source pixels" in trained.stderr
    weights.unlink()
    assert command("gpnd-export", "--checkpoint", "run.pt", **offline).returncode == 0
    assert Scorer(tmp_path / "model").manifest.density.k == 2 * (fine + 2 * coarse) - 16
    assert "weights.pth" not in (tmp_path / "model/manifest.json").read_text()
