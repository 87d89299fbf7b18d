"""What a threshold promises is stored, shown and checked."""

import shutil

from calibration.evaluate import evaluate
from runtime import Scorer
from tests.support import ROOT

FORMATS = ROOT / "tests/formats"


def test_a_stored_miss_rate_promise_is_shown(tmp_path):
    model = shutil.copytree(FORMATS / "1/vector/model", tmp_path / "model")
    shutil.copy(FORMATS / "2/calibration/miss-rate.json", model / "calibration.json")
    table = evaluate(Scorer(model), FORMATS / "1/vector/inputs", None).as_table()
    assert "at most 40% of defective parts are missed, with 90% confidence" in table
