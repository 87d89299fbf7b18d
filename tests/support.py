"""What several test files need."""

import json
import os
import socket
import subprocess
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

SCRIPTS = Path(sysconfig.get_path("scripts"))
ROOT = Path(__file__).parent.parent


def build(good, folder, **choices):
    """Train and export; the checkpoint stays beside the model as run.pt."""
    pytest.importorskip("torch")
    from export.export import export
    from training.settings import Settings
    from training.train import train

    train(good, folder / "run.pt", Settings.resolve(**choices), device="cpu")
    return export(folder / "run.pt", folder / "model").folder


def at_gamma(scorer, gamma):
    current = scorer.threshold.model_copy(update={"gamma": gamma})
    return scorer.under(scorer.calibration.model_copy(update={"current": current}))


def command(name, *arguments, **options):
    done = subprocess.run(
        [SCRIPTS / name, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@contextmanager
def running(name, *arguments, env=None, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    env = os.environ | (env or {})
    with subprocess.Popen([SCRIPTS / name, *map(str, arguments)], env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition, seconds=30):
    """The first true value of `condition`."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def table_lines(rows, seed=0):
    """A press: pressure and current follow the load, and the heat follows the tool."""
    random = np.random.default_rng(seed)
    yield "id,load,pressure,current,heat,tool,voltage,label"
    for row in range(rows):
        load, tool, noise = random.uniform(1, 9), random.integers(2), random.normal(0, 0.1, 3)
        values = load, 20 * load + 9 * noise[0], load**0.5 + noise[1] / 4, 50 + 9 * tool + noise[2]
        yield f"{row},{','.join(f'{v:.2f}' for v in values)},{('öl', 'dry')[tool]},230,ok"
