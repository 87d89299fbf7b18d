"""Which frames gpnd-runtime capture saves."""

import numpy as np
import pytest
from click.testing import CliRunner

from examples import parts
from runtime.cli.capture import capture
from runtime.inputs.copies import CopyFilter


def noisy(frame, random):
    return (frame + random.normal(0, 3, frame.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def frames():
    """Three parts, three frames of each, and then the first part once more."""
    random = np.random.default_rng(0)
    photos = [parts.draw_part(random)[0] for _ in range(3)]
    return [noisy(photos[n], random) for n in (0, 0, 0, 1, 1, 1, 2, 2, 2, 0)]


@pytest.fixture(autouse=True)
def own_signals(monkeypatch):
    """The command runs in this process, whose Ctrl+C is not its own."""
    monkeypatch.setattr("signal.signal", lambda *_: None)


def captured(frames, folder, *options):
    parts.save_video(frames, folder / "video.avi")
    arguments = "--camera", folder / "video.avi", "--out", folder / "out", *options
    done = CliRunner().invoke(capture, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return [int(path.stem[-6:]) for path in sorted((folder / "out").iterdir())], done.stderr


def test_near_copies_are_skipped_and_counted(frames, tmp_path):
    numbers, log = captured(frames, tmp_path)
    assert numbers == [1, 4, 7]
    assert "saved 3 images" in log and "skipped 7 near copies" in log and "--keep-copies" in log


def test_the_count_is_of_saved_images(frames, tmp_path):
    assert captured(frames, tmp_path, "--count", 2)[0] == [1, 4]


def test_every_frame_can_be_kept(frames, tmp_path):
    assert captured(frames[:3], tmp_path, "--keep-copies")[0] == [1, 2, 3]


def test_each_part_on_a_belt_is_saved_however_alike_they_are(tmp_path):
    one_part = list(parts.conveyor(random := np.random.default_rng(1), [None]))
    parts.save(parts.belt(random).astype(np.uint8), empty := tmp_path / "empty.png")
    assert len(captured(2 * one_part, tmp_path, "--pick", "presence", "--empty", empty)[0]) == 2


def test_twelve_bit_frames_are_not_all_alike_for_being_dark(frames):
    copies = CopyFilter()
    kept = [copies.keeps(frame[..., 0].astype(np.uint16) * 16) for frame in frames]
    assert np.flatnonzero(kept).tolist() == [0, 3, 6]


def test_a_picture_that_training_would_refuse_does_not_end_the_capture(frames, tmp_path):
    parts.save(np.full((40, 40), 9, np.float32), tmp_path / "in/a.tif")
    parts.save(frames[0], tmp_path / "in/b.png")
    arguments = "--camera", tmp_path / "in", "--out", tmp_path / "out", "--count", 1
    done = CliRunner().invoke(capture, list(map(str, arguments)))
    assert "expected floats from 0 to 1" in done.stderr and "part-b.png" in done.stdout


def test_it_needs_a_folder_or_a_page():
    done = CliRunner().invoke(capture, ["--camera", "video.avi"])
    assert done.exit_code == 2 and "give --out" in done.stderr
