"""The Scorer, as a host program uses it."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.calibrate import calibrate
from examples import parts
from runtime import DeviceError, Fault, FrameError, Scorer
from runtime.scoring.engine import CPU, Graph, prepare_cuda
from tests.support import ROOT, snapshot


def test_a_result_holds_its_parts(scorer, good, bad):
    passed, rejected = scorer.score(good), scorer.score(bad)
    assert (passed.verdict, rejected.verdict) == ("pass", "reject")
    assert rejected.log_density < rejected.gamma <= passed.log_density
    assert rejected.log_density == pytest.approx(sum(rejected.terms))
    assert rejected.p_value < passed.p_value <= 1
    assert rejected.heatmap.shape == bad.shape[:2]
    assert passed.regions == ()
    assert rejected.model_id == scorer.model_id
    assert rejected.latency_ms > 0


@pytest.mark.parametrize("defect", parts.DEFECTS)
def test_each_defect_is_rejected_and_located(scorer, defect):
    frame, mask = parts.draw_part(np.random.default_rng(3), defect)
    result = scorer.score(frame)
    assert result.verdict == "reject"
    x, y = result.regions[0].peak
    assert cv2.distanceTransform(255 - mask, cv2.DIST_L2, 3)[y, x] < 30


def test_good_parts_do_not_glow_and_defects_do(scorer, good, bad):
    assert (scorer.score(good).overlay(good) == good).all()
    assert (scorer.score(bad).overlay(bad) != bad).any()


def test_an_overlay_surrounds_a_thin_scratch_and_leaves_it_as_it_was(scorer):
    frame, mask = parts.draw_part(np.random.default_rng(3), "scratch")
    drawn = (scorer.score(frame).overlay(frame) != frame).any(axis=2)
    assert not drawn[cv2.dilate(mask, np.ones((7, 7))) > 0].any()
    areas = cv2.connectedComponents((~drawn).view(np.uint8), connectivity=4)[1]
    assert areas[0, 0] not in areas[mask > 0]


def test_a_missing_part_is_rejected_and_wandering_ones_pass(model_copy, data):
    """Over many parts, since γ rejects a share of the good ones by design."""
    scorer, random = Scorer(model_copy), np.random.default_rng(100)
    calibrate(scorer, data / "site")
    assert scorer.score(parts.belt(random).astype(np.uint8)).verdict == "reject"
    offsets = 12 * [(11, 0), (-7, 10), (5, -13)]
    moved = (np.roll(parts.draw_part(random)[0], offset, (0, 1)) for offset in offsets)
    assert np.mean([result.verdict == "pass" for result in scorer.score_batch(moved)]) >= 0.75


@pytest.mark.parametrize("model", ["patch_model", "image_model"])
def test_a_score_depends_on_its_frame_alone(model, request, data):
    scorer = Scorer(request.getfixturevalue(model))
    paths = sorted(data.glob("test/*/000.png"))
    alone = pytest.approx([scorer.score(path).log_density for path in paths], rel=1e-5, abs=1e-2)
    assert [result.log_density for result in scorer.score_batch(paths)] == alone
    assert [result.log_density for result in scorer.score_batch(paths[::-1])][::-1] == alone
    with ThreadPoolExecutor(4) as pool:
        assert [result.log_density for result in pool.map(scorer.score, paths)] == alone
    assert scorer.score_batch([]) == []


@given(st.integers(0, 2**32), st.integers(1, 20), st.integers(5, 120))
def test_any_frame_has_one_finite_score_in_any_batch(image_scorer, seed, others, contrast):
    frames = np.random.default_rng(seed).integers(
        100 - contrast // 2, 100 + contrast, (others, 30, 40)
    )
    frames = frames.astype(np.uint8)
    alone, batched = image_scorer.score(frames[0]), image_scorer.score_batch(frames)[0]
    assert np.isfinite(alone.log_density)
    assert batched.log_density == pytest.approx(alone.log_density, rel=1e-4, abs=1e-2)
    assert bool(alone.regions) == (alone.verdict == "reject")


def test_a_reused_buffer_is_read_before_it_changes(image_scorer, good, bad):
    def camera():
        buffer = np.empty_like(good)
        for frame in (good, bad, good):
            buffer[:] = frame
            yield buffer

    expected = [result.log_density for result in image_scorer.score_batch([good, bad, good])]
    assert [result.log_density for result in image_scorer.score_batch(camera())] == expected


def test_a_fault_raises_from_a_batch_and_is_yielded_from_a_stream(scorer, good, tmp_path):
    frames = [good, tmp_path / "gone.png", good]
    with pytest.raises(FrameError, match=r"gone\.png"):
        scorer.score_batch(frames)
    outcomes = list(scorer.score_each(frames))
    assert [outcome.verdict for outcome in outcomes] == ["pass", "error", "pass"]
    assert isinstance(outcomes[1], Fault)


def test_a_scorer_pickles(scorer, bad):
    assert (
        pickle.loads(pickle.dumps(scorer)).score(bad).log_density == scorer.score(bad).log_density
    )


@pytest.mark.skipif(prepare_cuda() is None, reason="CUDA is here")
def test_without_cuda_auto_is_quiet_and_cuda_fails(patch_model, capfd):
    assert Scorer(patch_model, "auto").provider == CPU
    assert capfd.readouterr() == ("", "")
    with pytest.raises(DeviceError, match="CUDA cannot load"):
        Scorer(patch_model, "cuda")


def test_a_driver_without_a_usable_cuda_is_caught_too(patch_model, monkeypatch):
    if prepare_cuda() is None:
        pytest.skip("CUDA is here")
    for module in ("runtime.scorer", "runtime.scoring.engine"):
        monkeypatch.setattr(f"{module}.prepare_cuda", lambda: None)
    assert Scorer(patch_model, "auto").provider == CPU
    with pytest.raises(DeviceError, match="CUDA"):
        Scorer(patch_model, "cuda")


def test_the_runtime_works_under_another_name_light_and_writing_nothing(model_copy, data, tmp_path):
    shutil.copytree(ROOT / "runtime", tmp_path / "inspection")
    before = snapshot(model_copy)
    program = (
        "import sys, inspection;"
        f"print(inspection.Scorer('model').score({str(data / 'test/stain/000.png')!r}).verdict);"
        "print({'runtime', 'calibration', 'torch', 'scipy'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.split() == ["reject", "set()"]
    assert snapshot(model_copy) == before


def test_cells_and_latents_stay_on_the_device_between_the_graphs(scorer, good, monkeypatch):
    run_in_place, uploads = Graph.run_in_place, []

    def checked(graph, x, twin):
        uploads.append(twin is None)
        output, kept = run_in_place(graph, x, twin)
        assert np.array_equal(output, graph(x))
        return output, kept

    monkeypatch.setattr(Graph, "run_in_place", checked)
    for graph in scorer.formula.manifold.graphs.values():
        monkeypatch.setattr(graph, "shares_memory", False)
    scorer.score(good)
    assert uploads == [True, False, False]


def test_a_frame_prepared_for_another_region_is_refused(scorer, good):
    own = scorer.design.preprocessing
    left_half = own.model_copy(update={"roi": (0, 0, 0.5, 1)}).prepare(good)
    assert left_half.values.shape == own.shape
    with pytest.raises(FrameError, match="another region"):
        scorer.score(left_half)
    assert scorer.score(own.model_copy().prepare(good)).terms == scorer.score(good).terms
