"""What each objective learns, and which networks it moves."""

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from runtime import Scorer
from tests.support import ROOT, build
from training.assembly import networks_for
from training.networks.loop import Trainer
from training.settings import Settings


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
    settings = Settings.resolve(ROOT / "examples/paper.toml", width=8, batch=4, steps=1)
    networks = networks_for(settings, 1024)
    updates, moved = networks.updates, []

    def weights():
        return {name: parameters_to_vector(n.parameters()) for name, n in networks.named_children()}

    def watched_updates(x):
        for player, loss in updates(x):
            before = weights()
            yield player, loss  # the trainer takes its step here
            changed = {name for name, now in weights().items() if not now.equal(before[name])}
            moved.append((player, changed))

    networks.updates = watched_updates
    list(Trainer(networks, torch.rand(4, 1024)).rounds("one step"))
    assert moved == [
        ("dx", {"dx"}),
        ("generator", {"decoder"}),
        ("dz", {"dz"}),
        ("autoencoder", {"encoder", "decoder"}),
    ]


def test_each_information_term_can_be_switched_off():
    settings = Settings.resolve(kind="vector", objective="cvae-mmi", information={"output": 0})
    assert list(networks_for(settings, 30).critics) == ["latent", "hidden"]
