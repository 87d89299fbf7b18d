"""Files that are not checkpoints of this version."""

import os

import pytest
import torch

from runtime.model.migrations import CHECKPOINT_FORMAT
from training.checkpoint import Checkpoint
from training.errors import CheckpointError


def test_loading_runs_no_pickled_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format": 1, "settings": Touch()}, tmp_path / "run.pt")
    with pytest.raises(CheckpointError):
        Checkpoint.load(tmp_path / "run.pt")
    assert not (tmp_path / "ran").exists()


def test_a_damaged_or_newer_checkpoint_is_refused(vector_model, tmp_path):
    content = bytearray((vector_model.parent / "run.pt").read_bytes())
    content[len(content) * 2 // 3 :: 997] = bytes(len(content[len(content) * 2 // 3 :: 997]))
    (tmp_path / "run.pt").write_bytes(content)
    with pytest.raises(CheckpointError, match="damaged"):
        Checkpoint.load(tmp_path / "run.pt")
    torch.save({"format": CHECKPOINT_FORMAT.version + 1}, tmp_path / "run.pt")
    with pytest.raises(CheckpointError, match="newer"):
        Checkpoint.load(tmp_path / "run.pt")
