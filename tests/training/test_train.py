"""A training run: seeds, interruptions, and data that cannot give a model."""

import signal
import sys

import cv2
import numpy as np
import pytest
import torch

from runtime import Scorer
from tests.support import build, running, until
from training.checkpoint import Checkpoint
from training.errors import TrainingError
from training.networks.loop import Trainer
from training.settings import Settings
from training.train import train

TINY = {"kind": "image", "size": 16, "width": 4, "batch": 4, "steps": 2}


@pytest.fixture(scope="module")
def frames():
    return list(np.random.default_rng(0).integers(0, 256, (20, 16, 16)).astype(np.uint8))


def same_weights(a, b):
    a, b = a.progress["networks"], b.progress["networks"]
    return all(torch.equal(a[name], b[name]) for name in a)


def test_a_resumed_run_equals_an_unbroken_one(frames, tmp_path, monkeypatch):
    settings = Settings.resolve(**TINY | {"steps": 130, "focus": 1})
    whole = train(frames, tmp_path / "whole.pt", settings)
    run_round = Trainer.run_round

    def interrupted(trainer, bar):
        if trainer.step:
            raise KeyboardInterrupt
        run_round(trainer, bar)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "run_round", interrupted)
        train(frames, tmp_path / "run.pt", settings, save_every_s=0)
    assert Checkpoint.load(tmp_path / "run.pt.partial").progress["step"] == 100
    with pytest.raises(TrainingError, match="other data or settings"):
        train(frames[1:], tmp_path / "run.pt", settings)
    rounds = []
    monkeypatch.setattr(Trainer, "run_round", lambda *a: rounds.append(run_round(*a)))
    assert same_weights(whole, train(frames, tmp_path / "run.pt", settings))
    assert len(rounds) == 1
    assert not (tmp_path / "run.pt.partial").exists()


def test_the_seed_decides_the_run(frames, tmp_path):
    a, b, c = (
        train(frames, tmp_path / f"{n}.pt", Settings.resolve(**TINY, seed=n // 2)) for n in range(3)
    )
    assert same_weights(a, b)
    assert not same_weights(a, c)


def training_process(out, steps, first=""):
    """Trains over `out` and saves after each round. The statement `first` runs just before."""
    program = f"""
import resource, signal, numpy
from training.settings import Settings
from training.train import train
rows = numpy.random.default_rng(0).normal(size=(50, 6))
settings = Settings.resolve(kind="vector", steps={steps})
{first}
train(rows, {str(out)!r}, settings, device="cpu", force=True, save_every_s=0)
"""
    return running(sys.executable, "-B", "-c", program, cwd=out.parent)


def test_a_checkpoint_is_replaced_only_by_force(frames, tmp_path):
    (out := tmp_path / "run.pt").write_bytes(b"earlier")
    with pytest.raises(TrainingError, match="--force"):
        train(frames, out, Settings.resolve(**TINY))
    assert out.read_bytes() == b"earlier"
    train(frames, out, Settings.resolve(**TINY), force=True)
    assert Checkpoint.load(out).finished


def test_a_kill_leaves_the_earlier_checkpoint_and_the_progress(tmp_path):
    (out := tmp_path / "run.pt").write_bytes(b"earlier")
    with training_process(out, steps=10**6) as process:
        until((progress := tmp_path / "run.pt.partial").exists, seconds=120)
        until(lambda: Checkpoint.load(progress).progress["step"] >= 200)  # past one whole save
        process.kill()
    assert out.read_bytes() == b"earlier"
    assert Checkpoint.load(progress).progress["step"] >= 200


def test_a_kill_in_the_middle_of_a_write_leaves_the_earlier_checkpoint(tmp_path):
    (out := tmp_path / "run.pt").write_bytes(b"earlier")
    die_after_4096_bytes = (
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    )
    with training_process(out, steps=2, first=die_after_4096_bytes) as process:
        assert process.wait(120) == -signal.SIGXFSZ
    assert 4096 in [path.stat().st_size for path in tmp_path.iterdir()]
    assert out.read_bytes() == b"earlier"


def test_sizes_may_vary(frames, tmp_path):
    varied = [cv2.resize(frame, (40 + 2 * n, 40)) for n, frame in enumerate(frames)]
    assert len(Scorer(build(varied, tmp_path, **TINY)).score_batch(varied)) == 20


@pytest.mark.parametrize(
    ("pick", "choices", "cause"),
    [
        (lambda f: f[:3], {}, "at least 5"),
        (lambda f: f[:1] * 9, {}, "identical"),
        (lambda f: [], {}, "no images"),
        (lambda f: [*f, "missing.png"], {}, r"missing\.png"),
        (lambda f: f, {"roi": (8, 8, 16, 16)}, "leaves the 16x16"),
    ],
)
def test_unusable_data_is_named(frames, tmp_path, pick, choices, cause):
    with pytest.raises(TrainingError, match=cause):
        train(pick(frames), tmp_path / "run.pt", Settings.resolve(**TINY | choices))
