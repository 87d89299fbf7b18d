"""The training loop."""

import numpy as np
import pytest

from training.errors import TrainingError
from training.settings import Settings
from training.train import train


def test_divergence_stops_the_run(tmp_path):
    rows = np.random.default_rng(0).normal(size=(50, 6))
    with pytest.raises(TrainingError, match=r"diverged.*--learning-rate"):
        train(
            rows, tmp_path / "run.pt", Settings.resolve(kind="vector", learning_rate=1e4, steps=200)
        )
    assert not any(tmp_path.iterdir())
