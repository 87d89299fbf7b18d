"""Teaching good parts, and the lessons that are refused."""

import cv2
import numpy as np
import pytest

from calibration.calibrate import calibrate
from calibration.errors import CalibrationError
from calibration.methods import Manual
from calibration.teaching.objections import worsening
from calibration.teaching.preview import Group, Preview
from examples.parts import FAINT
from runtime import Scorer
from tests.support import snapshot

from .conftest import copy_of, drawn, passed, resupplied, stamped


def test_a_variant_passes_its_defects_do_not_and_old_parts_score_as_ever(knows_variant, scorer):
    rejected = knows_variant.assessment.preview.errors["teach_good"]
    assert rejected["untaught"].errors == 8 and rejected["taught"].errors <= 3
    taught = Scorer(knows_variant.folder)
    assert passed(taught, drawn(10, None, 1, resupplied)) >= 7
    for defect in ("stain", "scratch", "missing_hole"):
        assert passed(taught, drawn(2, defect, 1, resupplied)) == 0
    for photo in drawn(1) + drawn(1, "stain"):
        assert taught.score(photo).log_density == pytest.approx(scorer.score(photo).log_density)


def _in_another_colour(photo):
    return stamped((photo * [0.85, 1.12, 1]).clip(0, 255).astype(np.uint8))


def _with_a_patch_of_the_old_colour(photo):
    patched = resupplied(photo)
    patched[230:270, 220:260] = photo[230:270, 220:260]
    return patched


def _stamped_twice(photo):
    return np.roll(stamped(np.roll(resupplied(photo), -150, axis=0)), 150, axis=0)


@pytest.mark.parametrize(
    "fault", [_in_another_colour, _with_a_patch_of_the_old_colour, _stamped_twice]
)
def test_a_tint_and_a_stamp_excuse_only_themselves(knows_variant, fault):
    taught = Scorer(knows_variant.folder)
    variant = taught.calibration.taught.good[0].variant
    assert variant.stamp and variant.tint.gains == pytest.approx([1 / 0.85, 1, 1 / 1.1], rel=0.05)
    assert passed(taught, drawn(3, None, 1, fault)) == 0


def test_a_rough_variant_is_taught_with_a_warning(knows_variant, scorer, site):
    def rough(photo):
        grain = cv2.blur(np.random.default_rng(photo.sum()).normal(0, 40, photo.shape[:2]), (1, 9))
        return (photo + grain[..., None]).clip(0, 255).astype(np.uint8)

    new = calibrate(scorer, site, teach_good=drawn(2, change=rough), dry_run=True, force=True)
    warned = ["all over" in str(each.findings) for each in (new, knows_variant.assessment)]
    assert warned == [True, False]


def test_later_photos_add_to_their_variant_or_make_another(knows_variant, site, tmp_path):
    scorer = copy_of(knows_variant.folder, tmp_path)
    lessons = {"more": drawn(1, None, 2, resupplied), "stamp": drawn(6, None, 3, stamped)}
    calibrate(scorer, site, teach_good=lessons)
    first, more, stamp = (each.variant for each in scorer.calibration.taught.good)
    assert (more.number, len(more.held_out)) == (first.number, 9)
    assert stamp.number != first.number
    for result in scorer.score_batch(drawn(4, None, 4, stamped) + drawn(4, None, 5, resupplied)):
        assert result.log_density > scorer.gamma - scorer.manifest.heat_scale / 2


def test_ordinary_photos_taught_as_good_leave_the_scores_level(patch_model, scorer, site, tmp_path):
    taught = copy_of(patch_model, tmp_path)
    calibrate(taught, site, teach_good=drawn(3))
    assert taught.calibration.taught.good[0].variant.gate is None
    photos = drawn(6, None, 1)
    before, after = ([r.log_density for r in s.score_batch(photos)] for s in (scorer, taught))
    assert abs(np.median(np.subtract(after, before))) < scorer.manifest.heat_scale / 12
    assert passed(taught, drawn(2, "stain")) == 0


def test_defects_taught_as_good_are_refused_unless_forced(patch_model, site, tmp_path):
    scorer = copy_of(patch_model, tmp_path)
    before, mistake = snapshot(scorer.folder), {"teach_good": drawn(4, "stain")}
    with pytest.raises(CalibrationError, match="defects pass that are rejected without them"):
        calibrate(scorer, site, drawn(4, "stain", 1), **mistake)
    assert snapshot(scorer.folder) == before
    assessment = calibrate(scorer, site, drawn(4, "stain", 1), **mistake, force=True)
    assert any(each.message.startswith("forced") for each in assessment.findings)
    assert scorer.calibration.taught.good


def test_a_given_defect_cannot_be_taught_as_good(scorer, site):
    photo = drawn(1, FAINT)
    with pytest.raises(CalibrationError, match="to teach as good are among the defective"):
        calibrate(scorer, site[:5], photo, method=Manual(gamma=0), teach_good=photo, dry_run=True)


@pytest.mark.parametrize(
    ("seed", "cause"), [(0, "both as good and as defective"), (7, f"look like .* \\({FAINT}\\)")]
)
def test_a_taught_defect_cannot_be_taught_as_good(knows_tarnish, site, seed, cause):
    with pytest.raises(CalibrationError, match=cause):
        calibrate(
            Scorer(knows_tarnish.folder), site, teach_good=drawn(4, FAINT, seed), dry_run=True
        )


def test_a_colour_taught_as_defective_cannot_be_taught_as_good(patch_model, site, tmp_path):
    scorer = copy_of(patch_model, tmp_path)
    calibrate(scorer, site, teach_defective={"wrong lot": drawn(1, change=resupplied)})
    with pytest.raises(CalibrationError, match=r"look like .* \(wrong lot\)"):
        calibrate(scorer, site, teach_good=drawn(2, None, 1, resupplied))


def test_a_taught_variant_cannot_be_taught_as_defective(knows_variant, site):
    scorer, photos = Scorer(knows_variant.folder), drawn(3, None, 8, resupplied)
    with pytest.raises(CalibrationError, match="cannot be told from the parts taught as good"):
        calibrate(scorer, site, teach_defective=photos, dry_run=True)


def test_a_defect_among_a_variants_photos_is_refused(scorer, site):
    photos = drawn(8, change=resupplied) + drawn(1, "chip", change=resupplied)
    with pytest.raises(CalibrationError, match="1 of the photos to teach as good score far below"):
        calibrate(scorer, site, teach_good=photos, dry_run=True)


@pytest.mark.parametrize(("gamma", "refused"), [(-3, False), (-6, True)])
def test_a_lesson_must_not_pull_gamma_far_down(gamma, refused):
    scores, none = np.linspace(-2, 2, 20), Group(False, [], np.empty(0), np.empty(0))
    good = Group(True, [str(n) for n in range(20)], scores, np.array([gamma, *scores[1:]]))
    groups = {"good": good} | dict.fromkeys(["defective", "teach_good", "teach_defective"], none)
    objections = worsening(Preview({"now": -2, "untaught": -2, "taught": gamma}, groups))
    assert [each.sources for each in objections] == [("0",)] * refused


@pytest.mark.parametrize(
    ("before", "passing", "refused"),
    [(-2.5, 0, False), (-2.5, 1, True), (-99, 5, False), (-99, 6, True)],
)
def test_only_a_variants_own_defects_may_be_missed_more_often(before, passing, refused):
    scores, none = np.linspace(-2, 2, 20), Group(False, [], np.empty(0), np.empty(0))
    after = np.where(np.arange(10) < passing, -1.5, -9)
    groups = {
        "good": Group(True, [""] * 20, scores, scores),
        "defective": Group(False, [""] * 10, np.full(10, before), after),
    } | dict.fromkeys(["teach_good", "teach_defective"], none)
    assert bool(worsening(Preview({"now": -2, "untaught": -2, "taught": -2}, groups))) == refused
