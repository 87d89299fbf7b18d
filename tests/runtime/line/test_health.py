"""The alarms for a camera that has moved and for a run of rejects."""

import shutil

import cv2
import numpy as np
import pytest

from calibration.calibrate import calibrate
from calibration.methods import Manual
from examples import parts
from runtime import Scorer
from runtime.line.health.movement import Movement
from runtime.line.health.reject_run import RejectRun
from runtime.line.models import Models
from runtime.line.plc.handshake import Handshake
from runtime.line.shots import Shot, Source
from runtime.line.station import Station
from runtime.model.calibration import Calibration
from tests.runtime.line.cell import Cell
from tests.support import ROOT


@pytest.fixture(scope="module")
def photos():
    """Each lies up to 8 pixels and 3° off."""
    random = np.random.default_rng(0)
    return [parts.draw_part(random)[0] for _ in range(80)]


def moved(photo, x=0, y=0, degrees=0):
    warp = cv2.getRotationMatrix2D((parts.WIDTH / 2, parts.HEIGHT / 2), degrees, 1)
    warp[:, 2] += x, y
    return cv2.warpAffine(photo, warp, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def causes(frames, may_repeat=False, place=()):
    movement = Movement(place)
    return [movement.observe(frame, may_repeat) or movement.cause for frame in frames]


@pytest.mark.parametrize(
    ("move", "word"),
    [((10, 0), "shifted"), ((-7, 7), "shifted"), ((0, 70), "shifted"), ((0, 0, 3), "turned")],
)
def test_a_moved_camera_is_noticed_until_it_is_put_back(photos, move, word):
    seen = causes([*photos[:40], *(moved(photo, *move) for photo in photos[40:]), *photos[:30]])
    assert not any(seen[:40])
    assert word in seen[79]
    assert seen[-1] is None


def test_a_stored_place_shows_a_move_before_the_start_and_takes_no_other_light_for_one(photos):
    stored = (ROOT / "tests/formats/2/calibration/place.json").read_text()
    place, later = Calibration.model_validate_json(stored).current.reference.place, photos[30:60]
    assert not any(causes(later, place=place))
    light = np.linspace(0.6, 0.9, parts.WIDTH)[:, None]
    assert not any(causes(((light * photo).astype(np.uint8) for photo in later), place=place))
    assert "shifted" in causes((moved(photo, 0, 70) for photo in later), place=place)[-1]


def test_parts_that_scatter_or_lie_any_way_round_are_no_moved_camera(photos):
    random = np.random.default_rng(1)
    marked = [cv2.circle(photo.copy(), (340, 180), 45, (0, 0, 0), -1) for photo in photos]
    turned = (moved(p, *random.uniform(-25, 25, 2), random.uniform(0, 360)) for p in marked * 3)
    assert not any(causes(photos[index] for index in random.integers(80, size=300)))
    assert not any(causes(turned))


def test_parts_that_stand_in_view_or_creep_through_it_are_no_moved_camera(photos):
    assert not any(causes([photo for photo in photos[:3] for _ in range(40)], may_repeat=True))
    assert not any(causes((moved(photos[0], x) for x in range(-100, 100)), may_repeat=True))
    lifted = (moved(photos[0], 20 + 8 * np.sin(step / 4)) for step in range(60))
    assert not any(causes([*photos[:40], *lifted], may_repeat=True))


def test_the_station_raises_it_from_its_calibration_but_not_for_old_files(banded, photos, tmp_path):
    def calibrate_on(frames):
        files = [str(tmp_path / f"{number}.bmp") for number in range(len(frames))]
        assert all(map(cv2.imwrite, files, frames))
        calibrate(Scorer(model), files, method=Manual(gamma=-1e9), force=True)

    class Camera(Source):
        name = "camera"

        def get(self, timeout_s):
            return self.shot

    def show(frames, backlog=False):
        for frame in frames:
            camera.shot = Shot("camera", 1, frame, backlog=backlog)
            list(station.step(0))
        return station.alarms.active

    model = shutil.copytree(banded[0], tmp_path / "model")
    calibrate_on([photo + 1 for photo in photos[:30]])  # not the very ones that it was trained on
    station = Station(camera := Camera(), Models({"cap": model}))
    shifted = [moved(photo, 10, 0, 3) for photo in photos[30:60]]
    assert not {"moved", "drift"} & show(shifted, backlog=True).keys()
    assert show(shifted)["moved"].endswith(" pixels and turned by about 3° since calibration")
    station.alarms.set("drift", None)
    flags = Handshake(station).signals().flags
    assert (flags["drift"], flags["alarm"]) == (True, False)
    calibrate_on(shifted)
    assert "moved" not in show(shifted)


def test_five_rejects_raise_an_alarm_that_a_pass_or_a_changeover_clears(banded):
    cell = Cell(banded)
    alarms = cell.station.alarms
    for clear in (
        lambda: cell.judge("pass", "pass"),
        lambda: cell.station.models.select("cap", reload=True) or cell.step(),
    ):
        for word in ("reject", "reject", "error", "reject", "review", "reject", "reject"):
            assert "reject_run" not in alarms.active
            cell.judge("pass", word)
        assert alarms.active["reject_run"].startswith("5 rejects")
        assert cell.station.status()["healthy"]
        clear()
        assert "reject_run" not in alarms.active


def test_one_bad_part_that_is_judged_frame_by_frame_is_no_run():
    run = RejectRun()
    raised = [run.observe("reject", tenth / 10, True) or run.cause for tenth in range(101)]
    assert not any(raised[:100])
    assert raised[100]


def test_a_mended_lamp_ends_the_fault_without_a_part_but_other_errors_need_one(banded):
    cell = Cell(banded)

    def is_healthy_showing(side):
        cell.show("pass", side)
        cell.now += 1
        assert not cell.step()
        return cell.station.status()["healthy"]

    for _ in range(5):
        cell.judge("pass", "error")
    assert not is_healthy_showing("error")
    assert is_healthy_showing("pass")
    for _ in range(5):
        cell.judge("pass", "pass", part="too long" * 10)
    assert not is_healthy_showing("pass")
    cell.station.models.select("cap", reload=True)
    assert is_healthy_showing("pass")
