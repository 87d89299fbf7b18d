"""Whole trainings on products that cells alone do not understand."""

import cv2
import numpy as np

from examples import assemblies, parts
from runtime import Scorer
from tests.support import build, command

SMALL = {"size": 192, "views": 240, "steps": 400}


def reject_rate(results):
    return np.mean([result.verdict == "reject" for result in results])


def test_a_component_that_is_swapped_missing_or_turned_is_found_where_it_is(tmp_path):
    random = np.random.default_rng(0)
    good = [assemblies.fixture(random)[0] for _ in range(80)]
    scorer = Scorer(build(good[:60], tmp_path, **SMALL))
    worst_good = min(result.parts["places"] for result in scorer.score_batch(good[60:]))
    for fault in 3 * ("swapped", "missing", "turned"):
        photo, mask = assemblies.fixture(random, fault)
        result = scorer.score(photo)
        assert result.reason in ("cells", "places")
        assert result.parts["places"] < worst_good
        x, y = result.regions[0].peak
        assert cv2.distanceTransform(255 - mask, cv2.DIST_L2, 3)[y, x] < 70  # two cells


def test_a_wrong_count_is_the_frames_fault_and_has_no_place(tmp_path):
    random = np.random.default_rng(0)
    scorer = Scorer(build([assemblies.tray(random) for _ in range(100)], tmp_path, **SMALL))
    good = scorer.score_batch(assemblies.tray(random) for _ in range(20))
    wrong = scorer.score_batch(assemblies.tray(random, count) for count in 5 * (6, 10))
    assert reject_rate(good) <= 0.25
    assert max(r.parts["frame"] for r in wrong) < min(r.parts["frame"] for r in good)
    blamed = [result for result in wrong if result.reason == "frame"]
    assert len(blamed) >= 7  # γ is the lowest of only 20 scores, and moves much with the draw
    assert blamed[0].regions[0].box == (0, 0, assemblies.WIDTH, assemblies.HEIGHT)


def test_a_rare_second_product_passes_and_its_defects_do_not(data, tmp_path):
    random = np.random.default_rng(0)
    for number in range(8):
        parts.save(assemblies.fixture(random)[0], tmp_path / f"boards/{number}.png")
    parts.save(odd := parts.draw_part(random, "stain")[0], tmp_path / "vouched/odd.png")
    (tmp_path / "small.toml").write_text("\n".join(f"{k} = {v}" for k, v in SMALL.items()))
    folders = data / "train/good", data / "site", "boards", "--known-good", "vouched"
    log = command("gpnd-train", *folders, "--settings", "small.toml", cwd=tmp_path).stderr
    assert "as a variant of the product, such as boards" in log
    assert "odd.png" not in log
    command("gpnd-export", "--checkpoint", "run.pt", cwd=tmp_path)
    scorer = Scorer(tmp_path / "model")
    assert reject_rate(scorer.score_batch(assemblies.fixture(random)[0] for _ in range(10))) <= 0.3
    faulty = (assemblies.fixture(random, "missing")[0] for _ in range(10))
    assert reject_rate(scorer.score_batch(faulty)) >= 0.8
    assert scorer.prepare(odd).digest in scorer.manifest.read_seen(scorer.folder)
