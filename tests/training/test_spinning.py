"""Training gives way to other programs, whether PyTorch is imported before it or after."""

import os
import subprocess
import sys

import pytest

from runtime.prefetch import usable_cores
from tests.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs GNU's OpenMP")

# The CPU time that PyTorch's threads take after an operation is that of their spinning.
IMPORTED_FIRST = """
import itertools, time, torch
from training import spinning

def spins_s():
    torch.ones(2**17)
    before = time.process_time() - time.thread_time()
    time.sleep(0.03)
    return time.process_time() - time.thread_time() - before

def usual_s():
    return sorted(spins_s() for _ in range(9))[4]

long_s, end = usual_s(), time.monotonic() + 30
spinning._waited_s = lambda _, seconds=itertools.count(): next(seconds)
with spinning.giving_way():
    while usual_s() > long_s / 3:
        assert time.monotonic() < end, long_s
    spinning._waited_s = lambda _: 0
    while usual_s() < long_s / 3:
        assert time.monotonic() < end, long_s
"""


def python(program, **chosen):
    env = {name: value for name, value in os.environ.items() if "OMP_" not in name} | chosen
    return subprocess.check_output([sys.executable, "-c", program], env=env, cwd=ROOT, text=True)


@pytest.mark.parametrize(
    ("package", "chosen", "spins"),
    [
        ("training", {}, "1500"),
        ("export", {}, "1500"),
        ("training", {"GOMP_SPINCOUNT": "7"}, "7"),
        ("training", {"OMP_WAIT_POLICY": "ACTIVE"}, "None"),
    ],
)
def test_spinning_is_shortened_before_pytorch_loads_unless_the_user_chose(package, chosen, spins):
    shown = "print(os.environ.get('GOMP_SPINCOUNT'), 'torch' in sys.modules)"
    assert python(f"import os, sys, {package}; {shown}", **chosen).split() == [spins, "False"]


@pytest.mark.skipif(usable_cores() < 2, reason="one thread waits for no other")
def test_with_pytorch_imported_first_spinning_pauses_while_the_cores_are_crowded():
    python(IMPORTED_FIRST, OMP_NUM_THREADS="2")
