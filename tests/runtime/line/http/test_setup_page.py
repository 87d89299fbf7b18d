"""The page of `capture --http` in a real browser, and its files in training's own readers."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from subprocess import TimeoutExpired
from urllib.request import urlopen

import cv2
import numpy as np
import pytest

from examples import parts
from runtime.inputs.masks import read_mask
from tests.runtime.line.rig import call
from tests.support import free_port, listening, running, until
from training.settings import Settings

WIDTH, HEIGHT = 301, 203  # no screen's scale is a whole number
TOKEN = "50%off"


def photo():
    """Its left half is flat at 25%, and its right half is rough around 75%."""
    frame = np.full((HEIGHT, WIDTH), 64, np.uint8)
    frame[:, 150:] = np.random.default_rng(0).integers(171, 212, (HEIGHT, WIDTH - 150))
    return frame


@contextmanager
def capturing(camera, *options, env=None):
    options = "--camera", camera, "--http", (port := free_port()), *options
    with running("gpnd-runtime", "capture", *options, env=env) as process:
        until(lambda: listening(port))
        yield process, port


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    parts.save(photo(), folder / "first.png")
    with capturing(folder, env={"GPND_TOKEN": TOKEN}) as (_, port):
        yield port


class User:
    def __init__(self, browser, port, folder, screen=(1024, 600), **device):
        viewport = dict(zip(("width", "height"), screen, strict=True))
        self.page = page = browser.new_context(viewport=viewport, **device).new_page()
        self.folder, self.errors = folder, []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.goto(f"http://127.0.0.1:{port}/#token={TOKEN}")
        page.wait_for_selector("#sheet")
        self.touch = device.get("has_touch") and page.context.new_cdp_session(page)

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def drag(self, *pixels):
        """Through the middles of these pixels of the frame, wherever the picture shows them."""
        box = self.page.locator("#picture").bounding_box()
        scale = np.array([box["width"] / WIDTH, box["height"] / HEIGHT])
        points = ((np.array(pixels) + 0.5) * scale + [box["x"], box["y"]]).tolist()
        (self._by_finger if self.touch else self._by_mouse)(points)

    def _by_mouse(self, points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def _by_finger(self, points):
        moves = [("touchMove" if n else "touchStart", [point]) for n, point in enumerate(points)]
        for kind, fingers in [*moves, ("touchEnd", [])]:
            event = {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in fingers]}
            self.touch.send("Input.dispatchTouchEvent", event)

    def keys(self, text):
        for key in text.split():
            self.page.keyboard.press(key)

    def save(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        download.value.save_as(self.folder / download.value.suggested_filename)

    def taken_by_training(self):
        """The region and the mask, by the command that the page shows."""
        self.save("Save settings")
        if self.page.is_enabled("#save-mask"):
            self.save("Save mask")
        assert not self.errors
        file = self.page.inner_text("#command").split("--settings ")[1]
        frame = Settings.resolve(self.folder / file).frame
        with chdir(self.folder):
            mask = frame.ignore_mask and read_mask(frame.ignore_mask, painted=True)
        return frame.roi, mask


@pytest.fixture
def open_page(page, station, tmp_path):
    return lambda port=station, **device: User(page.context.browser, port, tmp_path, **device)


def box(left, top, right, bottom):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top : bottom + 1, left : right + 1] = True
    return mask


@pytest.mark.parametrize(
    "device",
    [
        {"screen": (1920, 1080)},
        {"screen": (1024, 600), "device_scale_factor": 1.5},
        {"screen": (300, 720), "device_scale_factor": 3, "has_touch": True},  # shrinks the picture
    ],
)
def test_training_takes_what_was_drawn_pixel_for_pixel(open_page, device):
    user = open_page(**device)
    user.drag((280, 190), (100, 100), (21, 13))
    user.drag((50, 50))  # a tap does not spoil the region
    user.press("Mask box")
    user.drag((40, 30), (97, 71))
    user.drag((250, 150), (WIDTH + 2, HEIGHT + 2))
    user.press("Mask brush")
    user.drag((150, 100), (200, 100))
    user.press("Eraser")
    user.drag((60, 50))
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    stroke, rubbed = np.hypot(x - x.clip(150, 200), y - 100) <= 5, np.hypot(x - 60, y - 50) <= 5
    roi, mask = user.taken_by_training()
    assert roi == (21, 13, 260, 178)
    assert np.array_equal(mask, box(40, 30, 97, 71) & ~rubbed | box(250, 150, 300, 202) | stroke)
    for button in user.page.locator("#tools button, #hold").all():
        place = button.bounding_box()
        assert place["x"] + place["width"] <= device["screen"][0]
        assert place["y"] + place["height"] <= device["screen"][1]


def test_the_keyboard_draws_and_a_reload_loses_nothing(open_page):
    user = open_page()
    user.keys("Tab Tab ArrowRight ArrowDown Space")  # an arrow is 7 pixels here
    user.keys("ArrowRight " * 10 + "ArrowDown " * 5 + "Shift+ArrowDown Space")
    user.keys("Tab Tab Enter Shift+Tab Shift+Tab")  # Mask box, and back to the picture
    user.keys("Enter ArrowLeft ArrowUp Enter Space ArrowLeft ArrowUp Escape")
    user.press("Clear all")
    user.press("Undo")
    user.page.reload()
    roi, mask = user.taken_by_training()
    assert roi == (7, 7, 71, 37)
    assert np.array_equal(mask, box(70, 36, 77, 43))


def test_the_figures_are_the_regions_and_the_files_always_fit(open_page):
    user = open_page()
    page = user.page
    until(lambda: page.inner_text("#brightness") == "50%")
    assert float(page.inner_text("#sharpness")) > 10
    page.get_by_label("Height").fill("9999")
    page.get_by_label("Width").fill("100")
    user.keys("Enter")
    until(lambda: page.inner_text("#brightness") == "25%")
    assert page.inner_text("#sharpness") == "0.00"
    user.press("Mask box")
    user.drag((200, 10), (220, 30))  # training refuses a mask that misses the region
    assert user.taken_by_training() == ((0, 0, 100, HEIGHT), None)
    user.drag((-2, -2), (120, HEIGHT + 2))
    assert page.is_disabled("#save-settings") and "nothing is left" in page.inner_text("#unfit")


def test_only_a_live_picture_is_shown_as_live_and_the_drawing_outlasts_it(open_page, tmp_path):
    parts.save(photo(), tmp_path / "in/a.png")
    with capturing(tmp_path / "in") as (_, port):
        user = open_page(port)
        user.press("Hold picture")
        held = user.page.get_attribute("#picture", "src")
        parts.save(np.full((40, 40), 9, np.float32), tmp_path / "in/b.tif")
        until(lambda: call(port, "GET", "/frame")[0] == 503)
        assert user.page.get_attribute("#picture", "src") == held
        assert user.page.inner_text("#facts") == "held, not live"
        user.press("Hold picture")
        until(lambda: "expected floats" in user.page.inner_text("#trouble"))
        assert user.page.inner_text("#facts") == "no picture"
    until(lambda: "does not answer" in user.page.inner_text("#trouble"))
    assert user.page.inner_text("#brightness") == "–"
    assert user.taken_by_training() == ((0, 0, WIDTH, HEIGHT), None)


def test_a_videos_last_frame_stays_until_a_signal(tmp_path):
    parts.save_video([parts.draw_part(np.random.default_rng(0))[0]], tmp_path / "video.avi")
    with capturing(tmp_path / "video.avi") as (process, port):
        until(lambda: call(port, "GET", "/frame")[0] == 200)
        assert call(port, "GET", "/frame", Host="elsewhere.example")[0] == 403
        with pytest.raises(TimeoutExpired):
            process.wait(0.5)
        process.terminate()
        assert process.wait(30) == 0


def test_the_picture_and_the_triggers_need_the_token(station):
    assert call(station, "GET", "/frame")[0] == call(station, "POST", "/trigger")[0] == 401


def test_triggers_still_save_and_a_large_twelve_bit_frame_is_shown_as_it_is(tmp_path):
    (folder := tmp_path / "in").mkdir()
    options = "--pick", "trigger", "--sequence-in-name", "{sequence}.png", "--out", tmp_path / "out"
    with capturing(folder, *options, "--deadline", 30, "--dwell", 30) as (process, port):
        assert call(port, "GET", "/frame") == (503, {"detail": "none has come yet"})
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(call, port, "POST", "/trigger?sequence=1")
            parts.save(np.full((100, 3840), 3071, np.uint16), folder / "1.png")
            assert answer.result()[0] == 200
        assert re.search(r"out.*\.png", process.stdout.readline())
        with urlopen(f"http://127.0.0.1:{port}/frame") as response:
            facts, jpeg = json.loads(response.headers["X-Frame"]), response.read()
    assert (facts["width"], facts["bits"], round(facts["brightness"], 2)) == (3840, 12, 0.75)
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert picture.shape == (50, 1920) and abs(picture.mean() - 191) < 2
