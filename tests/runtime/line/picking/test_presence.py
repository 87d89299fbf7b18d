"""Picking by presence: one verdict for each part, or a fault in its place."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import parts
from runtime import Scorer
from runtime.line.picking.pairing import OnTrigger
from runtime.line.picking.presence.gate import PresenceGate
from runtime.line.picking.presence.picker import OnPresence
from runtime.line.picking.triggers import Triggers
from runtime.line.plc.handshake import Handshake
from runtime.line.shots import LineError, Shot, Source
from runtime.line.station import Station
from tests.support import command, records, until

from ..rig import station_on
from ..simulation import AnyPartPasses

WIDTH, HEIGHT, BELT = 640, 240, 50
EMPTY = np.full((HEIGHT, WIDTH), BELT, np.uint8)


def view(places, size=(64, 64), empty=EMPTY, round_=False):
    """Part n has the grey level 150 + n, by which a picked frame tells whose it is."""
    frame, (w, h) = empty.copy(), size
    for n, place in enumerate(places):
        x, y = map(round, place if isinstance(place, tuple) else (place, HEIGHT / 2))
        if round_:
            cv2.circle(frame, (x, y), w // 2, 150 + n, -1)
        else:
            cv2.rectangle(frame, (x - w // 2, y - h // 2, w, h), 150 + n, -1)
    return frame


def belt(behind, step=20, **drawing):
    """Parts at these distances behind the first cross the view from the left."""
    for x in np.arange(-100, WIDTH + 100 + behind[-1], step):
        yield view([x - distance for distance in behind], **drawing)


class Film(Source):
    """None stands for a dropped frame."""

    name, live = "film", False

    def __init__(self, frames):
        self._shots = (Shot("film", n, f) for n, f in enumerate(frames, 1) if f is not None)

    def get(self, timeout_s):
        shot = next(self._shots, None)
        self.ended = shot is None
        return shot


class Run:
    """The picker's answer to frames that come ten a second."""

    def __init__(self, frames, empty=EMPTY, **gate):
        self.picked, self.troubles, film = [], [], Film(frames)
        picker = OnPresence(PresenceGate(empty, **gate), lambda: len(self.troubles) / 10)
        while not film.ended:
            self.picked += (shot for shot, _ in picker.picks(film, film.get(0)))
            self.troubles.append(picker.trouble)
        self.errors = [shot.error for shot in self.picked if shot.error]
        self.parts = [None if shot.error else whose(shot.image) for shot in self.picked]


def whose(image):
    """The part that a picked frame shows, or all of them if there are several."""
    levels = [int(level) - 150 for level in np.unique(image) if level >= 150]
    return levels[0] if len(levels) == 1 else levels


@pytest.mark.parametrize(("count", "pitch"), [(10, 150), (60, 150), (10, 67)])
def test_each_of_many_parts_in_view_is_picked_alone_and_central(count, pitch):
    run = Run(belt(pitch * np.arange(count), step=28))
    assert run.parts == list(range(count))
    assert not any(run.troubles)
    for shot in run.picked:
        assert abs(np.nonzero(shot.image > BELT)[1].mean() - WIDTH / 2) <= 15


@settings(max_examples=15)
@given(
    gaps=st.lists(st.integers(3, 300), min_size=2, max_size=5),
    step=st.integers(8, 60),
    turns=st.integers(0, 3),
    round_=st.booleans(),
    dropping=st.booleans(),
)
def test_any_gap_speed_and_direction_will_do(gaps, step, turns, round_, dropping):
    frames = belt(np.cumsum([0, *(65 + gap for gap in gaps)]), step, round_=round_)
    kept = (
        None if dropping and n * step > 300 and n % 5 > 2 else np.rot90(frame, turns)
        for n, frame in enumerate(frames)
    )
    assert Run(kept, np.rot90(EMPTY, turns)).parts == list(range(len(gaps) + 1))


@pytest.mark.parametrize("step", [60, 100, 140])
def test_parts_that_jump_by_about_their_pitch_are_a_fault_until_the_view_clears(step):
    run = Run([*belt(100 * np.arange(20), step), *belt([0])])
    assert (run.parts[-1], run.troubles[-1]) == (0, None)
    assert run.parts[:-1] == list(range(20)) or (run.errors and all(run.troubles[8:15]))


def test_two_lanes():
    frames = (view([(x, 60), (x, 180), (x - 90, 60)]) for x in range(-50, 800, 20))
    assert sorted(Run(frames).parts) == [0, 1, 2]


def test_parts_wider_than_the_view_are_judged():
    assert Run(belt([0, 200], size=(100, 400))).parts == [0, 1]


def test_a_belt_that_stops_and_starts_gives_no_second_verdict():
    places = [x for x in range(-40, 1000, 20) for _ in range(15 if x % 140 == 40 else 1)]
    run = Run(view([x, x - 140, x - 280]) for x in places)
    assert run.parts == [0, 1, 2]
    assert all(shot.image[HEIGHT // 2, WIDTH // 2] >= 150 for shot in run.picked)


@pytest.mark.parametrize(
    ("behind", "round_", "expected"),
    [([0, 63, 300], True, [None, 2]), ([0, 200, 264, 500], False, [0, None, 3])],
)
def test_parts_that_touch_are_a_fault(behind, round_, expected):
    run = Run(belt(behind, round_=round_))
    assert run.parts == expected
    assert "touch" in run.errors[0]
    assert run.errors[0] in run.troubles
    assert run.troubles[-1] is None


def test_a_part_that_runs_into_a_judged_one_is_a_fault():
    run = Run(view([300, min(x, 240)]) for x in range(-300, 600, 20))
    assert run.parts[0] == 0
    assert set(run.parts[1:]) == {None}
    assert "touch" in run.troubles[-1]


def test_a_rod_with_two_heads_is_one_part():
    frames = (
        cv2.line(view([x, x - 130], round_=True), (x, 120), (x - 130, 120), 150, 12)
        for x in range(-50, 850, 20)
    )
    assert Run(frames).parts == [[0, 1]]


def test_an_endless_row_is_a_fault_for_as_long_as_it_lasts():
    run = Run(belt(64 * np.arange(30)))
    assert run.parts == [None]
    assert all(run.troubles[40:95])
    assert run.troubles[-1] is None


def test_a_view_that_does_not_clear_is_a_fault():
    run = Run([EMPTY, *[view([10])] * 110, EMPTY])
    assert run.parts == [None]
    assert "not clearing" in run.errors[0]
    assert [bool(run.troubles[n]) for n in (95, 105, -1)] == [False, True, False]


def test_a_slow_belt_is_no_fault():
    run = Run(belt([0], step=3))
    assert (run.parts, any(run.troubles)) == ([0], False)


class Live(Source):
    """Ten frames a second, each `lag_s` old, judged by a model that passes everything."""

    name, now, scoring_s = "live", 0.0, 0

    def __init__(self, frames, lag_s=0):
        self._frames, self._lag_s = enumerate(frames, 1), lag_s

    def clock(self):
        return self.now

    def run(self, seconds, loop):
        pass

    def get(self, timeout_s):
        number, frame = next(self._frames)
        self.now += 0.1
        return Shot(self.name, number, frame, None, self.now - self._lag_s, self.now)

    def station(self, picker):
        return Station(self, AnyPartPasses(self), picker, self.clock)


@pytest.mark.parametrize(("lag_s", "shown"), [(0, "pass"), (1.1, "error")])
def test_a_slow_belt_is_no_fault_to_the_plc_and_a_late_stream_is(lag_s, shown):
    camera = Live(belt([0], step=3), lag_s)
    station = camera.station(OnPresence(PresenceGate(EMPTY), camera.clock))
    station.status = lambda: {"healthy": True, "views": []}  # the stand-in has no scorer
    while not list(station.step(0)):
        pass
    assert Handshake(station).signals().verdict == shown


def test_a_triggered_frame_that_the_gate_cannot_read_is_a_fault():
    camera = Live([np.full(EMPTY.shape, np.nan, np.float32)])
    station = camera.station(OnTrigger(Triggers(clock=camera.clock), camera, PresenceGate(EMPTY)))
    station.triggers.fire(1)
    assert [(v.sequence, v.outcome.verdict) for v in station.step(0)] == [(1, "error")]


def test_a_long_run_of_dropped_frames_is_a_fault():
    frames = list(belt([0, 900, 1800]))
    frames[45:88] = [None] * 43
    run = Run(frames)
    assert run.parts == [0, None, 2]
    assert "dropped" in run.errors[0]


def test_a_part_that_is_half_in_view_at_the_end_is_a_fault():
    assert Run(view([x, x - 400]) for x in range(-40, 401, 20)).parts == [0, None]


@pytest.mark.parametrize(("level", "gain"), [(50, 0), (50, 2), (16, 0), (200, 0.4)])
def test_a_failed_light_is_a_fault_at_once_and_until_it_is_back(level, gain):
    empty = np.full_like(EMPTY, level)
    dark = [cv2.convertScaleAbs(frame, alpha=gain) for frame in belt([0], empty=empty)]
    run = Run([empty, *dark, empty], empty)
    assert run.parts == [None]
    assert "light" in run.errors[0]
    assert [bool(trouble) for trouble in run.troubles] == [False, *[True] * len(dark), False, False]


def test_drifting_light_and_noise_are_no_parts():
    random = np.random.default_rng(0)
    noise = random.normal(0, 6, (7, HEIGHT, WIDTH))
    frames = (
        cv2.convertScaleAbs((1 + n / 200) * frame + noise[n % 7])
        for n, frame in enumerate(belt([0, 150, 300]))
    )
    run = Run(frames)
    assert (len(run.picked), run.errors) == (3, [])


def test_the_grain_of_a_moving_belt_is_no_part():
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 85, (HEIGHT, 2000)), (0, 0), 2)
    grain = (70 + grain).clip(0, 140).astype(np.uint8)
    frames = (
        view([x, x - 150], empty=grain[:, 1200 - x :][:, :WIDTH]) for x in range(-60, 900, 30)
    )
    assert Run(frames, grain[:, :WIDTH]).parts == [0, 1]


def test_a_faint_part_is_seen_and_a_shadow_is_not():
    empty = np.full_like(EMPTY, 180)
    assert Run(belt([0], empty=empty), empty).parts == [[0, 30]]
    shadow = cv2.GaussianBlur(view([320], (200, 150), empty), (0, 0), 15)
    assert not PresenceGate(empty).shows_part(shadow)


def by_hand(part, heights):
    """An arm from above holds the part, or is empty if `part` is None."""
    for y in heights:
        frame = view([-99] * part + [(200, y)]) if part is not None else EMPTY.copy()
        yield cv2.rectangle(frame, (180, -1), (220, y - 30), 110, -1)


def test_a_part_that_is_put_down_is_judged_once_the_hand_has_gone():
    down, film = range(0, 161, 20), []
    for part in (0, 1):  # the view never clears: the hand comes back at once with the next part
        resting = view([-99] * part + [(200, 160)])
        away = [np.maximum(resting, arm) for arm in by_hand(None, reversed(down))]
        film += [*by_hand(part, [*down[1:], *[160] * 20]), *away, *[resting] * 15]
        film += [*reversed(away), *by_hand(part, reversed(down[1:]))]
    run = Run([EMPTY, *film, EMPTY])
    assert run.parts == [0, 1]
    assert not any((film[shot.number - 2] == 110).any() for shot in run.picked)


def test_a_hand_that_only_reaches_in_is_no_part():
    assert Run([EMPTY, *by_hand(None, [60, 100, 140, 100, 60]), EMPTY]).picked == []


def test_only_parts_in_the_box_count_and_the_others_are_hidden():
    frames = (view([(x, 60), (x, 180), (320, 215)]) for x in range(-50, 700, 20))
    assert Run(frames, box=(160, 10, 320, 100)).parts == [0]
    with pytest.raises(LineError, match="640x240"):
        PresenceGate(EMPTY, box=(600, 0, 100, 100))


@pytest.mark.parametrize(("scale", "kind"), [(16, np.uint16), (1 / 255, np.float32)])
def test_the_presence_gate_sees_12_bit_and_float_frames(scale, kind):
    frames = (scale * np.dstack([frame] * 3).astype(kind) for frame in belt([0, 150], step=40))
    run = Run(frames, 16 * EMPTY.astype(np.uint16), white_level=4095)
    assert [whose(np.rint(shot.image / scale)) for shot in run.picked] == [0, 1]
    assert all(shot.image.min() / scale == pytest.approx(BELT, abs=1) for shot in run.picked)


def test_a_neighbours_defect_is_not_this_parts(models):
    random, order = np.random.default_rng(5), [None, "stain", None, None, "chip"]
    photos = [parts.draw_part(random, defect)[0][:, 100:380] for defect in order]
    empty = parts.belt(random).astype(np.uint8)
    strip = np.hstack([empty, *photos, empty])
    frames = (strip[:, x : x + parts.WIDTH] for x in range(20, strip.shape[1] - 480, 40))
    station = Station(Film(frames), models, OnPresence(PresenceGate(empty)))
    verdicts = list(station.verdicts())
    assert [v.outcome.verdict for v in verdicts] == ["reject" if d else "pass" for d in order]
    assert {b.shot.number - a.shot.number for a, b in pairwise(verdicts)} == {7}


def test_a_blind_gate_makes_the_station_unhealthy(stream, models, tmp_path):
    stream.frame = parts.belt(np.random.default_rng(0)).astype(np.uint8)
    parts.save(stream.frame, empty := tmp_path / "empty.png")
    with station_on(stream.url, models, pick="presence", empty=empty) as (station, _):
        stream.frame = 2 * stream.frame
        until(lambda: "light" in station.alarms.active.get("picking", ""))
        assert not station.status()["healthy"]
        stream.frame = stream.frame // 2
        until(lambda: station.status()["healthy"])


def test_the_presence_gate_gives_one_right_verdict_for_each_part(patch_model, tmp_path):
    random, order = np.random.default_rng(5), [None, "stain", None, "chip", "missing_hole"]
    parts.save_video(parts.conveyor(random, order), video := tmp_path / "video.avi")
    parts.save(parts.belt(random).astype(np.uint8), empty := tmp_path / "empty.png")
    gate = ["--camera", video, "--pick", "presence", "--empty", empty]
    options = ["--model", patch_model, "--format", "jsonl", "--rejects", tmp_path / "rejects"]
    lines = records(command("gpnd-runtime", "watch", *gate, *options))
    assert [line["verdict"] for line in lines] == ["reject" if d else "pass" for d in order]
    assert [line["frame"] for line in lines] == [12 + 23 * part for part in range(5)]
    assert len(list((tmp_path / "rejects").iterdir())) == 6
    assert command("gpnd-runtime", "capture", *gate, "--out", tmp_path / "new").returncode == 0
    captured = Scorer(patch_model).score_batch(sorted((tmp_path / "new").iterdir()))
    assert [r.log_density for r in captured] == pytest.approx([r["log_density"] for r in lines])
