"""On the host's machine: nothing leaves it, forks end, and threads stay on their CPUs."""

import os
import subprocess
import sys
import tomllib

import pytest
from huggingface_hub import constants

from tests.support import ROOT, SCRIPTS

STORED = ROOT / "tests/formats/1/patch"
LOAD = f"""
import os, sys
from runtime import Scorer
scorer = Scorer({str(STORED / "model")!r}, "cpu", threads=THREADS)
photo = {str(STORED / "inputs/stain.png")!r}
expected = scorer.score(photo).log_density
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def isolated(tmp_path):
    """Runs a program with no network and an empty home, and with no telemetry switched off.

    Gives its output, the files in the home, and how often it tried to reach an address.
    """
    if subprocess.run(["unshare", "-rn", "true"]).returncode:
        pytest.skip("cannot make a network namespace")
    (home := tmp_path / "home").mkdir()
    env = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    env |= {"HOME": str(home), "HF_HUB_CACHE": constants.HF_HUB_CACHE, "OMP_NUM_THREADS": "1"}

    def run(*arguments):
        counted = ["unshare", "-rn", "sh", "-c", '"$@" >&2 && grep ^Ip: /proc/net/snmp', "-"]
        done = subprocess.run(
            [*counted, *arguments], env=env, cwd=ROOT, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        counters = dict(zip(*map(str.split, done.stdout.splitlines()), strict=True))
        return done.stderr, [path.name for path in home.rglob("*")], int(counters["OutNoRoutes"])

    return run


def test_the_isolation_sees_an_attempt(isolated):
    program = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    assert isolated(sys.executable, "-c", program)[2] == 1


@pytest.mark.parametrize(
    "name", tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
)
def test_no_command_starts_the_telemetry(isolated, name):
    assert isolated(SCRIPTS / name, "--help")[1:] == ([], 0)


def test_scoring_writes_and_sends_nothing(isolated):
    assert isolated(sys.executable, "-c", LOAD.replace("THREADS", "None")) == ("", [], 0)


def test_a_host_that_imported_onnxruntime_first_has_its_events_stopped_and_is_told(isolated):
    spy = "import onnxruntime as o; o.disable_telemetry_events = lambda: print('stopped')\n"
    output, files, _ = isolated(sys.executable, "-c", spy + LOAD.replace("THREADS", "1"))
    assert "stopped" in output
    assert "import runtime before it" in output
    assert "deviceid" in files  # which is what the other tests would find


@pytest.mark.usefixtures("patch_model")  # which brings the weights into the cache
def test_training_and_export_leave_the_hub_alone_when_they_have_the_weights(
    isolated, data, tmp_path
):
    program = f"""
import huggingface_hub, pathlib, timm
from tests.support import build
from training.backbone.hub import published
folder = pathlib.Path({str(tmp_path)!r})
build(sorted(pathlib.Path({str(data)!r}).glob("site/00*")), folder, size=64, views=8, steps=2)
weights = huggingface_hub.try_to_load_from_cache(
    "timm/tf_efficientnet_b0.ns_jft_in1k", "model.safetensors"
)
published("timm/tf_efficientnet_b0.in1k", weights)
assert "torch" not in huggingface_hub.utils.build_hf_headers()["user-agent"]
assert not huggingface_hub.is_offline_mode()
"""
    assert isolated(sys.executable, "-c", program)[1:] == ([], 0)


def test_a_forked_worker_scores_and_exits():
    program = """
for work in (lambda: None, lambda: scorer.score(photo).log_density != expected):
    if os.fork() == 0:
        __import__("signal").alarm(30)
        sys.exit(work())
    assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", LOAD.replace("THREADS", "2") + program], check=True)


@pytest.mark.parametrize("threads", ["None", "2"])
def test_threads_stay_on_the_cpus_that_taskset_gives(threads):
    program = LOAD.replace("THREADS", threads) + (
        "tasks = map(int, os.listdir('/proc/self/task'))\n"
        "print(*set().union(*map(os.sched_getaffinity, tasks)))"
    )
    cpu = str(min(os.sched_getaffinity(0)))
    output = subprocess.check_output(["taskset", "-c", cpu, sys.executable, "-c", program])
    assert output.decode().split() == [cpu]
