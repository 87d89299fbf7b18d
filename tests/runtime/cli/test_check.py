"""info --check. The CPU stands in for a GPU."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from runtime import Scorer
from runtime.cli.machine import check
from runtime.cli.main import main
from runtime.errors import DeviceError
from runtime.scoring import engine
from tests.support import ROOT


def checked(kind="image", *options):
    model = ROOT / "tests/formats/2" / kind / "model"
    done = CliRunner().invoke(main, ["info", "--check", "--model", model, *options])
    return done.exit_code, done.stdout


@pytest.fixture(autouse=True)
def _few_runs(monkeypatch):
    monkeypatch.setattr(check, "_RUNS", 2)


@pytest.mark.parametrize("kind", ["patch", "image", "vector"])
def test_a_pc_with_no_gpu_passes(kind, monkeypatch):
    monkeypatch.setattr(check, "prepare_cuda", lambda: "no NVIDIA driver is installed")
    code, output = checked(kind, "--format", "json")
    cpu, cuda = json.loads(output)
    assert (code, cpu["status"], cuda["status"]) == (0, "ok", "absent") and cpu["p50_ms"] > 0


@pytest.mark.parametrize(
    ("gain", "code", "words"),
    [(1, 0, "ok; differs from the CPU by 0;"), (1.01, 2, "scores are wrong"), (0, 2, "no cuDNN")],
)
def test_a_gpu_is_compared_with_the_cpu(monkeypatch, gain, code, words):
    class Gpu(Scorer):
        def score(self, frame):
            result = super().score(frame)
            return replace(result, log_density=gain * result.log_density)

    def opened(folder, device, threads):
        if device == "cuda" and not gain:
            raise DeviceError("no cuDNN")
        return (Gpu if device == "cuda" else Scorer)(folder, "cpu")

    monkeypatch.setattr(check, "prepare_cuda", lambda: None)
    monkeypatch.setattr(check, "Scorer", opened)
    exit_code, output = checked()
    assert exit_code == code and words in output.splitlines()[1]


def test_a_gpu_wheel_that_the_cpu_wheel_overwrote_is_named(monkeypatch):
    monkeypatch.setattr(engine.ort, "get_available_providers", lambda: [engine.CPU])
    monkeypatch.setattr(engine, "distributions", lambda name: [name])
    assert "--force-reinstall" in engine.prepare_cuda.__wrapped__()
