"""Which files a hot folder gives, and when. Its clock moves only when it is told to."""

import os
import shutil
import time

import cv2
import numpy as np
import pytest

from runtime.inputs.decoding import encode_image
from runtime.line.picking.pairing import RESYNC_S, OnTrigger
from runtime.line.picking.triggers import Triggers
from runtime.line.shots import LineError
from runtime.line.sources.hot_folder.source import HotFolder
from runtime.line.station import Station

from ..simulation import AnyPartPasses

PICTURE = np.random.default_rng(0).integers(1, 255, (120, 160), np.uint8)


class Desk:
    """A station on a hot folder, with a model that passes everything."""

    now, scoring_s = 0.0, 0

    def __init__(self, folder, triggered=False, pattern=None, dwell_s=1):
        self.folder, source = folder, HotFolder(folder, 2, pattern, self.clock)
        triggers = Triggers(dwell_s=dwell_s, clock=self.clock)
        picker = OnTrigger(triggers, source) if triggered else None
        self.station = Station(source, AnyPartPasses(self), picker, self.clock)

    def clock(self):
        return self.now

    def run(self, seconds, loop=True):
        verdicts = []
        for _ in range(round(20 * seconds)):
            self.now += 0.05
            verdicts += self.station.step(0)
        return verdicts

    def write(self, name, image=PICTURE):
        (path := self.folder / name).write_bytes(encode_image(image, path.suffix))
        return path

    def ask(self, sequence, *names):
        trigger = self.station.triggers.fire(sequence)
        for name in names:
            self.write(name)
        while not trigger.answer.done():
            self.run(0.05)
        outcome = trigger.answer.result().outcome
        return outcome.error if outcome.verdict == "error" else outcome.verdict


def test_a_half_written_file_is_never_read(tmp_path):
    content, desk = encode_image(PICTURE), Desk(tmp_path)
    (tmp_path / "a.png").write_bytes(content[:9000])
    assert not desk.run(1.5)
    (tmp_path / "a.png").write_bytes(content)
    (verdict,) = desk.run(3)
    assert (verdict.shot.image == PICTURE).all()


@pytest.mark.parametrize("sparse", [False, True])
def test_a_file_that_was_sized_first_is_waited_for(tmp_path, sparse):
    content, desk = encode_image(PICTURE, ".bmp"), Desk(tmp_path)
    (tmp_path / "today").mkdir()
    path = tmp_path / "today/a.bmp"
    path.write_bytes(content[: -60 * 160] if sparse else content[:-9040] + bytes(9040))
    os.truncate(path, len(content))
    assert not desk.run(1.5)
    path.write_bytes(content)
    assert (desk.run(0.5)[0].shot.image == PICTURE).all()


@pytest.mark.parametrize("name", ["a.bmp", "a.pgm"])
@pytest.mark.parametrize("edge", ["straight", "round"])
def test_a_whole_file_with_a_black_edge_is_not_waited_for(tmp_path, name, edge):
    desk, round_view = Desk(tmp_path), cv2.circle(0 * PICTURE, (80, 60), 50, 1, -1)
    desk.write(name, PICTURE * round_view if edge == "round" else np.pad(PICTURE, 30))
    assert desk.run(0.4)


@pytest.mark.parametrize("suffix", [".bmp", ".pgm"])
def test_a_writer_that_pauses_at_the_end_of_a_row_is_waited_for(tmp_path, suffix):
    desk, content = Desk(tmp_path), encode_image(PICTURE, suffix)
    desk.write(f"a{suffix}", PICTURE[::-1])
    assert desk.run(0.4)
    (tmp_path / f"b{suffix}").write_bytes(content[: -60 * 160] + bytes(60 * 160))
    assert not desk.run(1.5)
    desk.write(f"b{suffix}")
    (verdict,) = desk.run(3)
    assert (verdict.shot.image == PICTURE).all()


def test_a_black_edge_that_is_new_is_waited_for_only_once(tmp_path):
    desk = Desk(tmp_path)
    for name, border, seconds in (("a.bmp", 0, 0.4), ("b.bmp", 30, 2.2), ("c.bmp", 40, 0.4)):
        desk.write(name, np.pad(PICTURE, border))
        assert [verdict.outcome.verdict for verdict in desk.run(seconds)] == ["pass"]


def test_new_pictures_go_before_20000_old_ones(tmp_path):
    (tmp_path / "0.png").write_bytes(encode_image(PICTURE))
    for number in range(1, 20_000):
        (tmp_path / f"{number}.png").hardlink_to(tmp_path / "0.png")
    assert Desk(tmp_path, triggered=True).ask(1, "new.png") == "pass"
    desk = Desk(tmp_path)
    desk.write("newer.png", PICTURE[::-1])
    assert any(not verdict.shot.backlog for verdict in desk.run(0.4))
    assert desk.station.current.shot.source.endswith("newer.png")


def test_a_camera_may_overwrite_one_file(tmp_path):
    (tmp_path / "latest.png").write_bytes(encode_image(PICTURE))
    desk = Desk(tmp_path, triggered=True)
    desk.run(5)
    for sequence in (1, 2):
        trigger = desk.station.triggers.fire(sequence)
        desk.write("latest.png", PICTURE + sequence)
        desk.run(0.5)
        assert (trigger.answer.result(0).shot.image == PICTURE + sequence).all()


def test_a_renamed_picture_is_not_judged_again(tmp_path):
    desk = Desk(tmp_path)
    path = desk.write("a.png")
    assert desk.run(0.5)
    path.rename(tmp_path / "b.png")
    assert not desk.run(0.5)


def test_a_picture_with_no_trigger_is_counted(tmp_path):
    desk = Desk(tmp_path, triggered=True)
    desk.write("a.png")
    assert not desk.run(0.5)
    assert desk.station.status()["unmatched"] == 1
    assert "several pictures" in desk.ask(1, "b.png", "c.png")


def test_a_lost_picture_is_unhealthy_until_the_line_rests(tmp_path):
    desk = Desk(tmp_path, triggered=True)
    assert "deadline" in desk.ask(1)
    for sequence in range(2, 8):
        desk.run(RESYNC_S - 1)
        assert "out of step" in desk.ask(sequence, f"{sequence}.png")
        assert not desk.station.status()["healthy"]
    desk.run(RESYNC_S + 0.2)
    assert not desk.station.alarms.active
    assert desk.ask(8, "8.png") == "pass"


def test_numbered_pictures_need_no_rest_and_may_come_early(tmp_path):
    desk = Desk(tmp_path, triggered=True, pattern="*_{sequence}.png")
    assert "deadline" in desk.ask(1, "cam_11.png")
    assert desk.ask(2, "cam_1.png", "cam_002.PNG") == "pass"
    desk.write("cam_3.png")
    desk.run(0.5)
    assert desk.ask(3) == "pass"
    assert "again" in desk.ask(3, "other_3.png")
    desk.run(3)
    assert "deadline" in desk.ask(11)
    assert desk.station.status()["unmatched"] == 3
    with pytest.raises(LineError, match="sequence-in-name with one"):
        HotFolder(tmp_path, 2, "*.png")


def test_day_old_files_that_are_moved_in_are_not_new(tmp_path):
    desk = Desk(tmp_path, triggered=True)
    trigger = desk.station.triggers.fire(1)
    for number in range(3):
        os.utime(desk.write(f"{number}.png"), (time.time() - 86400 + number,) * 2)
        desk.run(0.4)
    assert trigger.answer.result(0).outcome.verdict == "error"
    assert desk.station.status()["dropped"] == 3


def test_a_writer_whose_clock_is_slow_is_believed_from_its_second_picture(tmp_path):
    desk, is_backlog = Desk(tmp_path), []
    for number in range(3):
        os.utime(desk.write(f"{number}.png"), (time.time() - 3600,) * 2)
        is_backlog += [verdict.shot.backlog for verdict in desk.run(3)]
    assert is_backlog == [True, False, False]


def test_an_empty_mount_point_is_an_outage(tmp_path, monkeypatch):
    mounted = True
    monkeypatch.setattr(os.path, "ismount", lambda _: mounted)
    desk, mounted = Desk(tmp_path), False
    assert "no longer mounted" in desk.run(0.1)[0].outcome.error
    desk.write("meanwhile.png")
    mounted = True
    assert [verdict.shot.backlog for verdict in desk.run(0.5)] == [True]


def test_only_an_outage_is_unhealthy_and_only_while_it_lasts(tmp_path):
    (folder := tmp_path / "in").mkdir()
    desk = Desk(folder)
    (folder / "broken.png").write_bytes(b"broken")
    assert "truncated" in desk.run(2.5)[0].outcome.error
    assert not desk.station.alarms.active
    shutil.rmtree(folder)
    assert len(desk.run(11)) == 6
    assert "cannot list" in desk.station.alarms.active["source"]
    folder.mkdir()
    desk.run(0.1)
    assert not desk.station.alarms.active


@pytest.mark.parametrize("first", ["late", "refused", "pictured twice"])
def test_a_sequence_that_comes_round_soon_gets_no_earlier_parts_picture(tmp_path, first):
    desk = Desk(tmp_path, triggered=True, pattern="*_{sequence}.png")
    if first == "refused":
        desk.station.triggers.fire(1, refusal="it was already 1")
    else:
        desk.ask(1, *["top_1.png"] * (first == "pictured twice"))
    desk.write("side_1.png")
    assert desk.ask(2, "top_2.png") == "pass"
    assert "again" in desk.ask(1)
    desk.run(8)
    assert desk.ask(2, "later_2.png") == "pass"


def test_a_picture_that_starts_after_the_part_has_left_may_be_the_next_parts(tmp_path):
    desk = Desk(tmp_path, triggered=True, dwell_s=0.3)
    trigger = desk.station.triggers.fire(1)
    desk.run(0.5)
    desk.write("next.png")
    desk.run(0.4)
    assert trigger.answer.result(0).outcome.verdict == "error"
    assert desk.ask(2, "2.png") == "pass"
