"""Large frames are let go of, or parked on the disk, and every picture is still kept."""

import threading
import weakref

import cv2
import numpy as np
import pytest

from examples import parts
from runtime.inputs.decoding import decode_image, read_image
from runtime.line import shots
from runtime.line.http.history import History
from runtime.line.outputs import parking
from runtime.line.outputs.archive import RejectArchive
from runtime.line.sources import open_source
from runtime.line.station import Station
from tests.support import until

COUNT = 5


@pytest.fixture
def frames(bad):
    return [np.roll(bad, number, axis=1) for number in range(COUNT)]


def judged_with_a_slow_archive(station, folder):
    """Weak references to the frames, while the archive is still at the first, and its release."""
    archive, released, seen = RejectArchive(folder, 10**9), threading.Event(), []
    save = archive.save
    archive.save = lambda verdict: released.wait() and save(verdict)
    station.outputs.append(archive.output())
    while len(seen) < COUNT:
        seen += [weakref.ref(verdict.shot.image) for verdict in station.step(0.1)]
    return seen, released


def assert_all_are_saved(station, folder, frames):
    station.outputs[-1].close()
    assert not station.outputs[-1].lost
    assert np.array_equal(list(map(read_image, sorted(folder.glob("*.png")))), frames)
    assert len(list(folder.glob("*-overlay.jpg"))) == COUNT


def test_a_hot_folder_keeps_no_large_frame_once_it_is_judged(models, frames, tmp_path, monkeypatch):
    monkeypatch.setattr(shots, "LARGE_BYTES", 1)
    monkeypatch.setattr("runtime.line.http.history.LARGE_BYTES", 1)
    with open_source(tmp_path) as source:
        for number, frame in enumerate(frames):
            parts.save(frame, tmp_path / f"{number}.png")
        station, history = Station(source, models), History(models)
        station.outputs.append(history.output())
        seen, released = judged_with_a_slow_archive(station, rejects := tmp_path.with_suffix(".r"))
    until(lambda: not any(frame() is not None for frame in seen))
    assert np.array_equal(station.current.shot.pixels(), frames[-1])
    shown = history.of(station.current).picture(None)
    assert cv2.PSNR(decode_image(shown.image), frames[-1]) > 35
    assert (shown.drawn() != shown.drawn(heat=False)).any()
    released.set()
    assert_all_are_saved(station, rejects, frames)


@pytest.mark.parametrize(("spare", "in_memory"), [(0, 2), (2**62, COUNT)], ids=["room", "full"])
def test_waiting_frames_go_to_the_disk_if_it_has_room(
    models, frames, tmp_path, monkeypatch, spare, in_memory
):
    monkeypatch.setattr(parking, "WAITING_BYTES", 1)
    monkeypatch.setattr(parking, "_SPARE_DISK_BYTES", spare)
    parts.save_video(iter(frames), video := tmp_path / "parts.avi")
    with open_source(video) as source:
        station = Station(source, models)
        seen, released = judged_with_a_slow_archive(station, rejects := tmp_path / "rejects")
    until(lambda: sum(frame() is not None for frame in seen) == in_memory)  # the first and the last
    released.set()
    assert_all_are_saved(station, rejects, frames)
    assert len(list(rejects.iterdir())) == 2 * COUNT
