"""Cameras for the tests. Each has an `address`, a frame `shape`, and can be unplugged."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import pytest

from runtime.line.sources import reconnection, triggered
from tests.support import ROOT, free_port, listening, until

PASSWORD = "hunter2"
# Real GenTL producers broadcast to find cameras, so none is loaded where there is a network.
ISOLATED = "GPND_TEST_ISOLATED" in os.environ
WIDTH, HEIGHT = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
FPS, FOURCC = cv2.CAP_PROP_FPS, cv2.CAP_PROP_FOURCC
YUYV, MJPG = (int.from_bytes(name, "little") for name in (b"YUYV", b"MJPG"))


class V4L2:
    """A mock of cv2.VideoCapture, which behaves as OpenCV's driver of that name does."""

    name, warmth = "V4L2", cv2.CAP_PROP_WB_TEMPERATURE
    sizes = (640, 480), (800, 600), (1280, 720), (1280, 960), (1920, 1080)

    def __init__(self):
        self.values, self._asked = {WIDTH: 640, HEIGHT: 480, FPS: 30, FOURCC: YUYV}, {}

    def getBackendName(self):
        return self.name

    def get(self, key):
        return self.values.get(key, -1)

    def set(self, key, value):
        if key in (WIDTH, HEIGHT):
            self._asked[key] = value
            if len(self._asked) == 2:  # one side alone does nothing
                self._resize(self._asked.pop(WIDTH), self._asked.pop(HEIGHT))
        elif key == FPS:
            is_too_much = self.values[FOURCC] == YUYV and self.values[WIDTH] > 1280
            self.values[FPS] = 5 if is_too_much and self.name == "V4L2" else value
        elif key == cv2.CAP_PROP_EXPOSURE:
            self.values[key] = min(value, 500)
        elif key in (FOURCC, self.warmth, cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_GAIN):
            self.values[key] = value

    def _resize(self, width, height):
        def area_not_shared(size):
            return size[0] * size[1] - 2 * min(size[0], width) * min(size[1], height)

        self.values[WIDTH], self.values[HEIGHT] = min(self.sizes, key=area_not_shared)


class DirectShow(V4L2):
    name, warmth = "DSHOW", cv2.CAP_PROP_WHITE_BALANCE_BLUE_U

    def set(self, key, value):
        if key in (WIDTH, HEIGHT, FPS):  # the device is set up anew
            self.values[FOURCC] = YUYV
        super().set(key, value)


class Usb:
    address, missing, shape = "0", "1", (48, 64, 3)

    def __init__(self, stack, folder):
        camera, self.plugged, self._in_use = self, True, False

        class Capture(V4L2):
            sizes = ((64, 48),)

            def __init__(self, index):
                super().__init__()
                self._opened = index == 0 and camera.plugged and not camera._in_use
                camera._in_use |= self._opened

            def isOpened(self):
                return self._opened

            def read(self):
                time.sleep(0.02)
                self.values[cv2.CAP_PROP_POS_MSEC] = 1000 * time.monotonic()
                return camera.plugged, np.random.randint(0, 255, camera.shape, np.uint8)

            def release(self):
                camera._in_use = False

        stack.enter_context(pytest.MonkeyPatch.context()).setattr(cv2, "VideoCapture", Capture)

    def unplug(self):
        self.plugged = False

    def plug(self):
        self.plugged = True


class Rtsp:
    """FFmpeg sends H.264 to mediamtx, which listens for nothing but RTSP on loopback."""

    shape = (96, 128, 3)

    def __init__(self, stack, folder):
        if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
            pytest.skip("mediamtx or ffmpeg is not installed")
        self._stack, host = stack, f"127.0.0.1:{(port := free_port())}"
        self.address = f"rtsp://line:{PASSWORD}@{host}/cam"
        self.missing = f"rtsp://line:{PASSWORD}@{host}/other"
        others = ["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"]
        (folder / "mediamtx.yml").write_text(
            "".join(f"{name}: false\n" for name in others)
            + f"rtspAddress: {host}\nrtspTransports: [tcp]\nlogLevel: error\npaths: {{cam: {{}}}}\n"
            f"authInternalUsers: [{{user: line, pass: {PASSWORD}, "
            "permissions: [{action: publish}, {action: read}]}]\n"
        )
        self._start("mediamtx", folder / "mediamtx.yml", cwd=folder)
        until(lambda: listening(port))
        self.plug()

    def _start(self, *arguments, **options):
        process = self._stack.enter_context(subprocess.Popen(arguments, **options))
        self._stack.callback(process.kill)
        return process

    def plug(self):
        options = "-v error -nostdin -re -f lavfi -i testsrc=s=128x96:r=50 -threads 1 -c:v libx264"
        options += " -preset ultrafast -tune zerolatency -g 5 -pix_fmt yuv420p"
        options += " -f rtsp -rtsp_transport tcp -progress - -stats_period 0.1"
        self._encoder = self._start("ffmpeg", *options.split(), self.address, stdout=-1)
        assert self._encoder.stdout.readline()  # it reports once it is sending

    def unplug(self):
        self._encoder.kill()


class Viky:
    """The simulated producer in the genicam wheel. It has three cameras."""

    address, missing, shape = "genicam://1", "genicam://9", (400, 400, 3)

    def __init__(self, stack, folder):
        from runtime.line.sources.genicam import producers

        assert not Path("/proc/net/route").read_text().splitlines()[1:], "there is a network"
        self._producers, self._patch = producers, stack.enter_context(pytest.MonkeyPatch.context())

    def acquirer(self):
        acquirers = self._producers._harvester().image_acquirers
        return next(each for each in acquirers if each.device.id_.endswith("green"))

    def unplug(self):
        """It cannot be unplugged, so it is stopped and then hidden."""
        search = self._producers._search

        def without_it(harvester):
            del (devices := search(harvester))[1]
            return devices

        self._patch.setattr(self._producers, "_search", without_it)
        self.acquirer().remote_device.node_map.AcquisitionStop.execute()

    def plug(self):
        self._patch.undo()


def hurry(patch):
    """Shorter pauses before a reconnection, and between checks of a camera that is silent."""
    patch.setattr(reconnection, "_FIRST_PAUSE_S", 0.05)
    patch.setattr(reconnection, "_LONGEST_PAUSE_S", 0.1)
    patch.setattr(triggered, "_CHECK_S", 0.05)


def started(kind, folder):
    with ExitStack() as stack:
        hurry(stack.enter_context(pytest.MonkeyPatch.context()))
        yield kind(stack, folder)


def run_isolated(*arguments):
    """pytest, with viky as the only producer, in a network namespace with nothing in it."""
    genicam = pytest.importorskip("genicam")
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("cannot make a network namespace")
    env = {"GPND_TEST_ISOLATED": "1", "GENICAM_GENTL64_PATH": str(Path(genicam.__file__).parent)}
    pytest_ = [sys.executable, "-m", "pytest", "--noconftest", "-p", "no:cacheprovider", "-q"]
    command = ["unshare", "-rn", *pytest_, *arguments]
    return subprocess.run(command, env=os.environ | env, cwd=ROOT, capture_output=True, text=True)
