"""A large frame's overlay keeps its pixels, and takes little more memory than they do."""

import tracemalloc

import cv2
import numpy as np


def test_a_large_overlay_has_the_lines_of_a_small_one_in_bounded_memory(scorer, bad):
    frame = cv2.resize(bad, (4801, 3601))
    result = scorer.score(frame)
    tracemalloc.start()
    large = result.overlay(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * frame.nbytes
    small = result.overlay(frame, max_side=1200)
    is_drawn = (small != cv2.resize(frame, (1200, 900), interpolation=cv2.INTER_AREA)).any(axis=2)
    rows, columns = np.nonzero((large != frame).any(axis=2)[2::4, 2::4])
    assert 0.8 < len(rows) / is_drawn.sum() < 1.25
    assert is_drawn[rows, columns].mean() > 0.8


def test_a_large_file_is_drawn_on_with_no_copy(scorer, bad):
    frame = cv2.resize(bad, (4801, 3601))
    result, content = scorer.score(frame), cv2.imencode(".jpg", frame)[1].tobytes()
    tracemalloc.start()
    result.overlay(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.6 * frame.nbytes
