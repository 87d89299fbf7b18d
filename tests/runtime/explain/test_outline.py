"""The heat map is drawn closer to a defect's outline, and stays true to γ."""

import numpy as np
import pytest

from runtime.explain.outline import cell_tones, outlined

SHOWN = 0.95


def test_tones_are_the_cells_brightness():
    levels = np.random.default_rng(0).integers(0, 65536, (3, 5, 3)).astype(np.uint16)
    image = levels.repeat(16, axis=0).repeat(16, axis=1)
    np.testing.assert_allclose(cell_tones(image, (3, 5)), levels.mean(axis=2) / 65535, rtol=1e-5)


def test_a_peak_stays_and_its_halo_fades():
    heat = np.full((9, 9), 0.4, np.float32)
    heat[3:6, 3:6], heat[4, 4] = 1.2, 2
    drawn = outlined(heat, np.zeros_like(heat), SHOWN)
    assert np.argwhere(drawn > SHOWN).tolist() == [[4, 4]]
    assert drawn[4, 4] == 2


def test_heat_leaves_the_background_beside_a_part():
    tones = np.tile(np.float32([0.1] * 6 + [0.8] * 6), (12, 1))
    heat = np.tile(np.linspace(0.2, 0.8, 12, dtype=np.float32), (12, 1))
    drawn = outlined(heat, tones, SHOWN)
    assert drawn[6, 5] < heat[6, 5] - 0.05
    assert drawn[6, 6] > heat[6, 6] + 0.05


@pytest.mark.parametrize("highest", [0.5, 0.97, 1.05, 4])
@pytest.mark.parametrize("shape", [(2, 2), (2, 60), (20, 20)])
def test_the_range_stays_and_nothing_new_glows(highest, shape):
    heat, tones = np.random.default_rng(0).random((2, *shape), np.float32)
    heat *= highest / heat.max()
    drawn = outlined(heat, tones, SHOWN)
    assert drawn.dtype == np.float32
    assert drawn.flat[heat.argmax()] == drawn.max() == heat.max()
    assert drawn.min() >= heat.min()
    assert not (drawn > SHOWN)[heat <= SHOWN].any()
