"""Training: seeds, interruptions, objectives, and data that cannot give a model."""

import os
import signal

import cv2
import numpy as np
import pytest
import timm
import torch

from runtime import Scorer
from tests.support import ROOT, build, command, running, until
from training.assembly import networks_for
from training.checkpoint import Checkpoint
from training.errors import CheckpointError, TrainingError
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


def test_a_kill_leaves_the_earlier_checkpoint_whole(data, image_model, tmp_path):
    earlier = (image_model.parent / "run.pt").read_bytes()
    (out := tmp_path / "run.pt").write_bytes(earlier)
    with pytest.raises(TrainingError, match="--force"):
        train(data / "train/good", out)
    options = ["--out", out, "--kind", "image", "--steps", 10**6, "--force"]
    with running("gpnd-train", data / "train/good", *options) as process:
        until(lambda: "held out" in process.stderr.readline())
        process.send_signal(signal.SIGKILL)
    assert out.read_bytes() == earlier


def test_divergence_stops_the_run(tmp_path):
    rows = np.random.default_rng(0).normal(size=(50, 6))
    with pytest.raises(TrainingError, match=r"diverged.*--learning-rate"):
        train(
            rows, tmp_path / "run.pt", Settings.resolve(kind="vector", learning_rate=1e4, steps=200)
        )
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("objective", ["aae", "p-aae", "p-vae", "ae", "cvae-mmi"])
@pytest.mark.parametrize("kind", ["image", "vector"])
def test_every_objective_learns_a_deployable_model(kind, objective, tmp_path):
    random = np.random.default_rng(0)

    def bars(count):
        places = random.uniform(3, 12, (count, 1, 1))
        ridge = np.exp(-((np.arange(16) - places) ** 2) / 8) * np.ones((16, 1))
        return 0.1 + 0.7 * ridge + random.uniform(0, 0.1, ridge.shape)

    good, novel = bars(120), bars(20).mT
    choices = {"size": 16, "width": 8} if kind == "image" else {}
    if kind == "vector":
        good, novel = good[:, 0], random.uniform(0.1, 0.9, (20, 16))
    choices |= {"kind": kind, "objective": objective, "latent_size": 2, "steps": 120, "batch": 16}
    scorer = Scorer(build(good[:100], tmp_path, **choices))
    normal, odd = ([r.log_density for r in scorer.score_batch(x)] for x in (good[100:], novel))
    assert np.median(normal) > max(odd)


def test_the_papers_four_updates_each_move_their_own_networks():
    settings = Settings.resolve(ROOT / "examples/paper.toml", width=8)
    networks = networks_for(settings, 1024)
    assert [name for name, _ in networks.updates(torch.rand(4, 1024))] == [
        *("dx", "generator", "dz", "autoencoder")
    ]
    assert networks.players()["generator"] == [networks.decoder]


def test_each_information_term_can_be_switched_off():
    settings = Settings.resolve(kind="vector", objective="cvae-mmi", information={"output": 0})
    assert list(networks_for(settings, 30).critics) == ["latent", "hidden"]


def test_weights_for_a_second_backbone_need_one():
    with pytest.raises(TrainingError, match="needs the preset accurate"):
        Settings.resolve(second_backbone_file="weights.pth")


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
    assert Scorer(tmp_path / "model").manifest.density.k == 2 * (128 + 2 * 256) - 24
    assert "weights.pth" not in (tmp_path / "model/manifest.json").read_text()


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


@pytest.mark.parametrize(
    ("choices", "cause"),
    [({"stepz": 3}, "stepz"), ({"kind": "image", "size": 40}, "40"), ({"header": False}, "header")],
)
def test_wrong_settings_are_named(choices, cause):
    with pytest.raises(TrainingError, match=cause):
        Settings.resolve(**choices)


def test_loading_runs_no_pickled_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format": 1, "settings": Touch()}, tmp_path / "run.pt")
    with pytest.raises(CheckpointError):
        Checkpoint.load(tmp_path / "run.pt")
    assert not (tmp_path / "ran").exists()


def test_the_papers_pictures(image_model, tmp_path):
    from training.pictures import write_pictures

    write_pictures(Checkpoint.load(image_model.parent / "run.pt"), tmp_path)
    for name in ("losses", "reconstructions", "samples"):
        assert cv2.imread(str(tmp_path / f"{name}.png")).std() > 5
