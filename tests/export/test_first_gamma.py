"""The provisional γ, and the list of suspicious frames."""

import numpy as np
import pytest

from export.export import export
from export.first_gamma import provisional_threshold
from tests.support import build


def test_defective_held_out_frames_do_not_become_gamma():
    random = np.random.default_rng(0)
    good, fit = random.normal(size=40), random.normal(size=40)
    assert provisional_threshold(good[:30], fit, True).false_reject == 1 / 31
    threshold = provisional_threshold(np.append(good[:30], [-30, -8]), fit, True)
    assert (threshold.gamma, threshold.false_reject) == (good[:30].min(), 3 / 33)


@pytest.mark.parametrize(("count", "rank"), [(38, 1), (39, 2), (59, 3), (398, 3), (999, 10)])
def test_gamma_stays_above_faint_defects_as_far_as_five_percent_allow(count, rank):
    scores = np.linspace(0, 1, count)
    threshold = provisional_threshold(scores, scores, True)
    assert (threshold.gamma, threshold.false_reject) == (scores[rank - 1], rank / (count + 1))


def test_export_states_the_rates_upper_bound(caplog):
    caplog.set_level("INFO", "gpnd")
    provisional_threshold(np.linspace(0, 1, 12), np.linspace(0, 1, 48), True)
    assert f"7.7% on average, and of at most {1 - 0.05 ** (1 / 12):.1%} with 95%" in caplog.text


def test_export_lists_the_odd_training_rows(tmp_path):
    rows = np.random.default_rng(0).normal(size=(300, 1)) * np.ones(9)
    rows[41, 3] += 9
    rows += np.random.default_rng(1).normal(0, 0.1, rows.shape)
    build(rows, tmp_path, kind="vector", steps=100, latent_size=1)
    assert export(tmp_path / "run.pt", tmp_path / "again").suspicious[0][0] == "<memory>:42"
