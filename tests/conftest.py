"""Small models, trained once. The patch kind uses the real backbone, from timm's hub."""

import os
import shutil
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

from calibration.calibrate import calibrate
from calibration.methods import Manual
from examples import parts
from runtime import Scorer
from runtime.line.models import Models
from tests.runtime.line.cell import with_band
from tests.runtime.line.rig import Stream

from .support import build, table_lines

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A named folder that is filled once, by whichever of pytest-xdist's workers comes first."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def folder(name, fill):
        with FileLock(root / f"{name}.lock"):
            if not (done := root / f"{name}.done").exists():
                (root / name).mkdir()
                fill(root / name)
                done.touch()
        return root / name

    return folder


@pytest.fixture(scope="session")
def data(shared):
    return shared("parts0", partial(parts.save_data_set, train=60, site=30, test=3))


@pytest.fixture(scope="session")
def patch_model(data, shared):
    fill = partial(build, data / "train/good", size=256, views=240, steps=1400)
    return shared("patch0", fill) / "model"


@pytest.fixture(scope="session")
def image_model(data, shared):
    fill = partial(build, data / "train/good", kind="image", width=8, steps=150, batch=16)
    return shared("image0", fill) / "model"


@pytest.fixture(scope="session")
def vector_model(shared):
    def fill(folder):
        (folder / "good.csv").write_text("\n".join(table_lines(600)))
        build(folder / "good.csv", folder, kind="vector", steps=400, ignore_columns=["label"])

    return shared("vector0", fill) / "model"


@pytest.fixture(scope="session")
def scorer(patch_model):
    return Scorer(patch_model, "cpu")


@pytest.fixture(scope="session")
def image_scorer(image_model):
    return Scorer(image_model)


@pytest.fixture
def model_copy(patch_model, tmp_path):
    return shutil.copytree(patch_model, tmp_path / "model")


@pytest.fixture(scope="session")
def good(scorer):
    """The most ordinary of a few good frames."""
    frames = [parts.draw_part(np.random.default_rng(seed))[0] for seed in range(100, 105)]
    return max(frames, key=lambda frame: scorer.score(frame).log_density)


@pytest.fixture(scope="session")
def bad():
    return parts.draw_part(np.random.default_rng(7), "stain")[0]


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while it is open, its thread can run no other event loop."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


@pytest.fixture
def stream(good):
    with closing(Stream(good)) as stream:
        yield stream


@pytest.fixture
def models(model_copy, scorer, good, bad):
    """With γ midway between the two frames, so that a stream's JPEG cannot tip a verdict."""
    middle = (scorer.score(good).log_density + scorer.score(bad).log_density) / 2
    calibrate(Scorer(model_copy), method=Manual(gamma=middle))
    return Models({"flange": model_copy})


@pytest.fixture(scope="session")
def banded(image_model, tmp_path_factory):
    """A model with a review band, and a frame for each verdict."""
    return with_band(image_model, tmp_path_factory.mktemp("banded") / "model")
