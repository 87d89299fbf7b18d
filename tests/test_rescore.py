"""examples/rescore.py on a real local cluster, in a network that has nothing but loopback."""

import json
import shutil
import subprocess
import sys

import click
import pytest

from runtime import Scorer
from runtime.line.models import Models
from runtime.line.record.query import Query
from tests.runtime.line.record.bench import MODEL, Bench
from tests.support import ROOT

pytest.importorskip("distributed")

from examples import rescore

NEW_MODEL = ROOT / "tests/formats/1/patch/model"


def on_loopback_only(*arguments):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("cannot make a network namespace")
    isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && "$@"', "-", sys.executable]
    done = subprocess.run(
        [*isolated, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


def test_a_record_is_rescored_in_order_and_what_it_lacks_is_said(tmp_path):
    with Bench(tmp_path) as bench:
        for number, frame in enumerate(["pass", "reject"] * 35 + ["nothing"]):
            bench.judge(frame, part=f"p{number}")
        first, second, *_ = old = list(bench.record.find())
        bench.record.mark(second["id"], "good")
        bench.record.file(old[2]).write_bytes(b"damaged")
    done = on_loopback_only("-m", "examples.rescore", NEW_MODEL, tmp_path)
    entries = list(map(json.loads, done.stdout.splitlines()))
    assert [entry["id"] for entry in entries] == [each["id"] for each in old]
    for entry, before in zip(entries[68:70], (first, second), strict=True):
        now = next(Scorer(NEW_MODEL).score_each([bench.record.file(before)])).as_dict()
        assert entry["new"]["verdict"] == now["verdict"]
        assert entry["new"]["log_density"] == pytest.approx(now["log_density"])
        assert entry["old"]["log_density"] == before["log_density"] != now["log_density"]
    assert entries[1]["mark"]["truth"] == "good"
    assert (entries[2]["new"]["verdict"], entries[-1]["new"]) == ("error", None)
    assert "1 error -> no picture" in done.stderr


def test_one_model_is_not_given_the_pictures_of_several_views(tmp_path):
    with Bench(tmp_path, models=Models({"cap": {"top": MODEL, "side": MODEL}})) as bench:
        bench.judge("pass", "reject")
    with pytest.raises(click.UsageError, match="--view"):
        list(rescore.recorded(bench.record, Query(), None, None))
    (entry,) = rescore.recorded(bench.record, Query(), "cap", "side")
    assert entry["old"]["verdict"] == "reject"
    assert not list(rescore.recorded(bench.record, Query(), "lid", "side"))
