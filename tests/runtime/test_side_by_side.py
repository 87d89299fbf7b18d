"""Every core at work: the same outcomes in the same order, and within the same bounds."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import cv2
import numpy as np
import pytest

from calibration.sample.scored import score_photos
from runtime import Fault, Scorer
from runtime.inputs import image
from runtime.inputs.decoding import encode_image, read_image
from runtime.line.http.history import History
from runtime.line.models import Models
from runtime.line.shots import Shot, Source
from runtime.line.station import Station
from runtime.prefetch import Budget, shares, side_by_side
from runtime.scoring import engine
from tests.runtime.line.record.bench import Bench


@pytest.fixture(scope="module")
def paths(data):
    return sorted(data.glob("site/*"))[:6]


@pytest.fixture
def two(patch_model):
    return Scorer(patch_model, "cpu", threads=2)


def in_pairs(scorer):
    """From now on, a frame is scored only while another one is."""
    both, rebuild = threading.Barrier(2, timeout=20), scorer.formula.manifold.rebuild
    scorer.formula.manifold.rebuild = lambda *given: (both.wait(), rebuild(*given))[1]


class Recording(Source):
    name, live = "recording", False

    def __init__(self, paths):
        self._paths, self._count = paths, 0

    def get(self, timeout_s):
        self._count += 1
        self.ended = self._count == len(self._paths)
        return Shot(self.name, self._count, read_image(self._paths[self._count - 1]))


def test_files_arrays_and_photos_are_scored_in_pairs_as_they_are_alone(two, paths):
    alone = [two.score(path).log_density for path in paths]
    in_pairs(two)
    *outcomes, missing = two.score_each(iter([*paths, "missing.png"]))
    assert isinstance(missing, Fault)
    for results in (
        outcomes,
        two.score_batch(map(read_image, paths)),
        [each.result for each in score_photos(two, paths)[0]],
    ):
        assert [result.log_density for result in results] == alone


def test_the_threads_are_divided_and_a_lone_frame_has_them_all(patch_model, paths, monkeypatch):
    used, run = [], engine.ort.InferenceSession.run

    def spy(session, *given):
        used.append(session.get_session_options().intra_op_num_threads)
        return run(session, *given)

    monkeypatch.setattr(engine.ort.InferenceSession, "run", spy)
    scorer = Scorer(patch_model, "cpu", threads=3)
    for frames, threads in ((paths, 1), (paths[:1], 3)):
        used.clear()
        scorer.score_batch(frames)
        assert set(used) == {threads}


def test_a_cameras_verdict_waits_for_no_later_frame(two, paths):
    taken = []
    outcomes = two.score_each(taken.append(path) or read_image(path) for path in paths)
    assert [len(taken) for _ in outcomes] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("good", [0, 1, 2, 9])
def test_results_come_before_the_error_that_ended_their_items(good):
    def items():
        yield from range(good)
        raise OSError

    done = []
    with pytest.raises(OSError):
        done.extend(side_by_side(str, items(), 2))
    assert done == list(map(str, range(good)))


def test_work_stays_close_to_its_consumer_and_ends_with_it():
    numbers, before = count(), set(threading.enumerate())
    done = side_by_side(lambda _: shares.get(), numbers, 3)
    assert list(islice(done, 5)) == [3] * 5
    done.close()
    assert next(numbers) <= 5 + 6
    assert set(threading.enumerate()) <= before


def test_large_images_are_decoded_in_turn(two, paths, monkeypatch):
    small, decoding, overlapped = read_image(paths[0]), [], threading.Event()

    def decode(content):
        decoding.append(content)
        if len(decoding) > 1:
            overlapped.set()
        overlapped.wait(patience_s)
        decoding.pop()
        return small

    monkeypatch.setattr(image, "decode_image", decode)
    for side, patience_s, overlaps in ((4000, 0.2, False), (1000, 20, True)):  # noqa: B007
        content = encode_image(np.zeros((side, side), np.uint8))
        list(side_by_side(two.prepare, [content] * 2, 2))
        assert overlapped.is_set() == overlaps


def test_a_budget_is_given_back_after_an_error():
    budget = Budget(2)
    with pytest.raises(ZeroDivisionError), budget.taking(5):
        raise ZeroDivisionError
    with ThreadPoolExecutor(1) as pool:
        pool.submit(budget.taking(2).__enter__).result(20)


def test_a_recording_is_judged_in_pairs_after_its_first_frame(two, paths):
    alone = [two.score(path).log_density for path in paths[:5]]
    verdicts = Station(Recording(paths[:5]), Models({"a": two.folder}, lambda _: two)).verdicts()
    first = next(verdicts)
    in_pairs(two)
    assert [verdict.outcome.log_density for verdict in (first, *verdicts)] == alone


def test_frames_judged_ahead_follow_a_changeover_and_a_stop(two, paths):
    station = Station(Recording(paths), Models({"a": two.folder}, lambda _: two))
    verdicts = station.verdicts()
    assert "error" not in [verdict.outcome.verdict for verdict in islice(verdicts, 3)]
    station.models.select("unknown")
    assert next(verdicts).outcome.verdict == "error"
    station.stop()
    assert list(verdicts) == []


def test_large_files_keep_their_place_and_are_not_scored_side_by_side(two, paths, tmp_path):
    large, seen, rebuild = tmp_path / "large.jpg", [], two.formula.manifold.rebuild
    large.write_bytes(encode_image(cv2.resize(read_image(paths[0]), (3840, 2880)), ".jpg"))
    two.formula.manifold.rebuild = lambda *given: seen.append(shares.get()) or rebuild(*given)
    files = [*paths[:2], large, large, *paths[2:4]]
    assert [outcome.source for outcome in two.score_each(files)] == list(map(str, files))
    assert seen == [2, 2, 1, 1, 2, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a thread has no priority of its own")
def test_the_thread_that_encodes_pictures_gives_way_and_no_other(tmp_path):
    before = os.nice(0)
    with Bench(tmp_path) as bench:
        seen = {}
        for each in bench.station.outputs:
            each._write = lambda _, name=each.name: seen.update({name: os.nice(0)})
        bench.judge("pass")
    assert (seen, os.nice(0)) == ({"record": before, "pictures": min(before + 10, 19)}, before)


@pytest.mark.parametrize("size", [(3200, 2400), (4800, 3600)])
def test_the_page_keeps_a_very_large_frame_smaller(two, paths, size):
    frame, models = cv2.resize(read_image(paths[0]), size), Models({"a": two.folder})
    source, history = Recording(paths), History(models)
    source.get = lambda _: Shot(source.name, 1, frame)
    (station := Station(source, models)).outputs.append(output := history.output())
    next(station.step(0))
    output.catch_up()
    assert history.latest.picture(None).drawn(heat=False).shape == (1800, 2400, 3)
    assert history.latest.picture(None).drawn(max_side=960).shape == (720, 960, 3)
