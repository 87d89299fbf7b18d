"""Backbones from files."""

import os

import timm
import torch

from runtime import Scorer
from tests.support import command


def test_two_backbones_from_files_need_no_network(data, tmp_path):
    torch.save(timm.create_model("resnet18").state_dict(), weights := tmp_path / "weights.pth")
    small = "views = 8\nsize = 64\nsteps = 2\nwidth = 8\nsecond_backbone = 'resnet18'"
    (tmp_path / "small.toml").write_text(small)
    offline = {
        "cwd": tmp_path,
        "env": os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)},
    }
    options = ["--backbone", "resnet18", "--backbone-file", weights, "--settings", "small.toml"]
    half = command("gpnd-train", data / "site", *options, **offline)
    assert "give its weights with --second-backbone-file" in half.stderr
    options += ["--second-backbone-file", weights]
    trained = command("gpnd-train", data / "site", *options, **offline)
    assert "one cell covers 96.0x120.0 source pixels" in trained.stderr
    weights.unlink()
    assert command("gpnd-export", "--checkpoint", "run.pt", **offline).returncode == 0
    assert Scorer(tmp_path / "model").manifest.density.k == 2 * (128 + 2 * 256) - 16
    assert "weights.pth" not in (tmp_path / "model/manifest.json").read_text()
