"""USB settings on mocks of OpenCV's drivers, and the reasons why a stream does not open."""

import os

import cv2
import pytest

from runtime.line.shots import LineError
from runtime.line.sources import open_source, usb
from runtime.line.sources.camera import CameraSettings
from runtime.line.sources.refusals import why_refused
from tests.support import command, free_port

from .cameras import FOURCC, FPS, HEIGHT, MJPG, PASSWORD, V4L2, WIDTH, DirectShow, Rtsp, started


def configured(driver, **settings):
    usb.configure(capture := driver(), CameraSettings(**settings))
    return capture.values


@pytest.mark.parametrize("driver", [V4L2, DirectShow])
def test_mjpg_gives_1080p_at_the_full_rate(driver):
    values = configured(driver, pixel_format="MJPG", width=1920, height=1080, fps=30)
    assert values == {FOURCC: MJPG, WIDTH: 1920, HEIGHT: 1080, FPS: 30}


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({}, (1920, 1080)),
        ({"width": 1280}, (1280, 720)),
        ({"width": 800}, (800, 600)),
        ({"height": 960}, (1280, 960)),
    ],
)
def test_a_size_is_completed(settings, size):
    values = configured(V4L2, **settings)
    assert (values[WIDTH], values[HEIGHT]) == size


@pytest.mark.parametrize(("driver", "manual"), [(V4L2, 1), (DirectShow, 0)])
def test_controls_take_each_drivers_own_properties(driver, manual):
    values = configured(driver, white_balance=4600, exposure=150, gain=0)
    assert (values[driver.warmth], values[cv2.CAP_PROP_AUTO_EXPOSURE]) == (4600, manual)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"exposure": 900}, "exposure 900 but reports 500"),
        ({"width": 1000}, "width 1000 but reports"),
        ({"fps": 30}, "fps 30 but reports 5"),
        ({"pixel_format": "Mono8"}, "such as MJPG"),
        ({"camera_trigger": "Line0"}, "needs a GenICam camera"),
    ],
)
def test_a_setting_that_does_not_hold_is_an_error(settings, cause):
    with pytest.raises(LineError, match=cause):
        configured(V4L2, **settings)


def test_linux_lists_each_camera_once(tmp_path, monkeypatch):
    for number in range(2):
        (device := tmp_path / f"video{number + 4}").mkdir()
        (device / "name").write_text("C920\n")
        (device / "index").write_text(f"{number}\n")
    monkeypatch.setattr(usb, "_V4L2_DEVICES", tmp_path)
    monkeypatch.setattr(usb.sys, "platform", "linux")
    assert usb.usb_cameras() == {"/dev/video4": "C920"}


def test_with_no_producer_the_listing_says_so():
    done = command("gpnd-runtime", "cameras", env=os.environ | {"GENICAM_GENTL64_PATH": ""})
    assert done.returncode == 0 and "GenICam cameras are not listed" in done.stderr


@pytest.fixture(scope="module")
def rtsp(tmp_path_factory):
    yield from started(Rtsp, tmp_path_factory.mktemp("rtsp"))


def test_a_wrong_password_is_named_and_not_shown(rtsp, tmp_path):
    address = rtsp.address.replace(PASSWORD, "swordfish")
    done = command("gpnd-runtime", "capture", "--camera", address, "--out", tmp_path)
    assert done.returncode == 2 and "check the user name and password" in done.stderr
    assert "swordfish" not in done.stdout + done.stderr


def test_a_password_that_breaks_the_url_is_not_taken_for_a_host():
    for password in ("a/b", "12/b", "a#b", "12?b"):
        assert "malformed" in why_refused(f"rtsp://127.0.0.1:{password}@127.0.0.1/cam")


def test_other_refusals_have_their_own_reasons(rtsp):
    for address, cause in [
        (rtsp.address.replace(f"line:{PASSWORD}@", ""), "needs a login"),
        (rtsp.missing, "check the path"),
        (f"rtsp://line:{PASSWORD}@127.0.0.1:{free_port()}/cam", "no connection .*refused"),
    ]:
        with pytest.raises(LineError, match=cause):
            open_source(address)
