"""Our own overlays are never taken for photos."""

import shutil

import cv2
import pytest

from calibration.evaluate import evaluate
from runtime.inputs.decoding import encode_image
from runtime.inputs.image import ImagePreprocessing
from runtime.inputs.photos import OverlayError, prepare_photo, tagged

SMALL, RED = ImagePreprocessing(width=32, height=32), (0, 0, 255)


def test_overlays_in_a_folder_are_left_out_by_name(scorer, data, bad, tmp_path):
    folder = shutil.copytree(data / "test/stain", tmp_path / "stain")
    archived = "gpnd-reject-20270104T120000000000Z-000001"
    names = ["a.reject.png", "a-2.pass.png", f"{archived}-overlay.jpg"]
    for name in [*names, f"{archived}.png"]:
        cv2.imwrite(folder / name, bad)
    found = evaluate(scorer, [], folder)
    assert found.misses.count == 4
    assert sorted(found.findings[0].sources) == sorted(str(folder / name) for name in names)


def test_a_rejects_overlay_is_known_under_any_name(scorer, bad):
    overlay = scorer.score(bad).overlay(bad)
    for frame in overlay, encode_image(overlay, ".bmp"):
        with pytest.raises(OverlayError):
            prepare_photo(SMALL, frame)


@pytest.mark.parametrize(("side", "box"), [(64, (0, 0, 64, 64)), (2000, (90, 70, 40, 30))])
def test_a_region_box_is_known_without_a_tag(good, side, box):
    picture = cv2.rectangle(cv2.resize(good, (side, side)), box, RED, max(1, side // 400))
    with pytest.raises(OverlayError):
        prepare_photo(SMALL, picture)


@pytest.mark.parametrize("quality", [50, 95])
def test_the_tag_outlasts_jpeg(good, quality):
    content = cv2.imencode(".jpg", tagged(good.copy()), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    with pytest.raises(OverlayError):
        prepare_photo(SMALL, content.tobytes())


def test_a_part_with_pure_red_on_it_is_a_photo(good):
    picture = cv2.rectangle(good.copy(), (20, 20, 90, 60), RED, 12)
    cv2.circle(picture, (200, 200), 30, RED, 1)
    cv2.rectangle(picture, (300, 20, 50, 50), RED, cv2.FILLED)
    assert prepare_photo(SMALL, picture).digest == SMALL.prepare(picture).digest
