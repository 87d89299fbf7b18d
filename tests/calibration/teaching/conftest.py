"""Drawn parts to teach with, and models that have been taught once."""

import shutil
from collections import namedtuple

import cv2
import numpy as np
import pytest

from calibration.calibrate import calibrate
from examples.parts import FAINT, draw_part, save
from runtime import Scorer

Taught = namedtuple("Taught", "folder assessment")


def drawn(count, defect=None, seed=0, change=np.asarray):
    random = np.random.default_rng([seed, *(defect or "good").encode()])
    return [change(draw_part(random, defect)[0]) for _ in range(count)]


def stamped(photo):
    return cv2.putText(photo.copy(), "AC", (255, 115), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (30,) * 3, 2)


def resupplied(photo):
    return stamped((photo * [0.85, 1, 1.1]).clip(0, 255).astype(np.uint8))


def saved(photos, folder):
    for number, photo in enumerate(photos):
        save(photo, folder / f"{number}.bmp")
    return folder


def passed(scorer, photos):
    return sum(result.verdict == "pass" for result in scorer.score_batch(photos))


def copy_of(model, folder):
    return Scorer(shutil.copytree(model, folder / "model"), "cpu", threads=1)


@pytest.fixture(scope="package")
def site(scorer, data):
    return [scorer.prepare(path) for path in sorted(data.glob("site/*"))[:20]]


@pytest.fixture(scope="package")
def knows_tarnish(patch_model, site, tmp_path_factory):
    own = copy_of(patch_model, tmp_path_factory.mktemp("tarnish"))
    calibrate(own, site)
    lesson = {FAINT: drawn(8, FAINT)}
    return Taught(own.folder, calibrate(own, site, drawn(10, FAINT, 1), teach_defective=lesson))


@pytest.fixture(scope="package")
def knows_variant(patch_model, site, tmp_path_factory):
    own = copy_of(patch_model, tmp_path_factory.mktemp("variant"))
    return Taught(own.folder, calibrate(own, site, teach_good=drawn(8, change=resupplied)))
