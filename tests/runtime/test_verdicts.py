"""The rule for a verdict, and that a part for review cannot pass for a pass anywhere."""

from math import nan

import numpy as np
import pytest
from click.testing import CliRunner

from examples.parts import save
from runtime import Result
from runtime.cli.main import main
from runtime.line.http.watch_api import History
from runtime.line.outputs.archive import RejectArchive
from runtime.verdicts import exit_code, passes, verdict_of
from tests.runtime.line.rig import Plc, station_on
from tests.support import free_port, until


def test_gamma_itself_passes_and_nan_does_not():
    scores = [np.nextafter(-3, -4), -3, 0, nan]
    assert passes(np.array(scores), -3).tolist() == [False, True, True, False]
    assert [verdict_of(score, -3) for score in scores] == ["reject", "pass", "pass", "reject"]


@pytest.mark.parametrize(("top", "at_gamma"), [(0, "review"), (-3, "pass"), (-9, "pass")])
def test_a_band_takes_only_from_the_passes(top, at_gamma):
    verdicts = [verdict_of(score, -3, top) for score in (-4, -3, 0, nan)]
    assert verdicts == ["reject", at_gamma, "pass", "reject"]


@pytest.mark.parametrize(
    ("counts", "code"),
    [({"pass": 2, "reject": 0, "error": 0}, 0), ({"reject": 1}, 1), ({"reject": 1, "error": 1}, 2)],
)
def test_exit_codes(counts, code):
    assert exit_code(counts) == code


@pytest.fixture
def third_verdict(monkeypatch):
    monkeypatch.setattr(Result, "verdict", "review")


def test_a_third_verdict_is_counted_and_is_not_exit_0(patch_model, good, tmp_path, third_verdict):
    save(good, path := tmp_path / "part.png")
    done = CliRunner().invoke(main, ["score", "--model", str(patch_model), str(path)])
    assert done.exit_code == 1
    assert "1 review" in done.stderr


def test_a_third_verdict_reaches_all_of_a_line(stream, models, tmp_path, third_verdict):
    port, history = free_port(), History(models)
    modbus = "127.0.0.1", port
    with (
        station_on(stream.url, models, modbus=modbus, deadline_s=30) as (station, _),
        Plc("127.0.0.1", port=port) as plc,
    ):
        station.outputs += [RejectArchive(tmp_path / "kept", 10**7).output(), history.output()]
        assert plc.answer()[0] == "reject"
        until(lambda: list(tmp_path.glob("kept/*-overlay.jpg")))
        until(lambda: history.rejects)
    assert station.status()["counts"]["review"]
