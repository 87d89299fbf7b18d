"""gpnd-runtime info --check: does each provider agree with the CPU, and how fast is it?"""

import json
import math
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import click

from ...errors import DeviceError
from ...scorer import Scorer
from ...scoring.engine import ATOL, CUDA, RTOL, Device, prepare_cuda
from ...verdicts import EXIT_ERROR
from .timing import stand_in_frame, time_stages

_RUNS = 30


@dataclass(frozen=True)
class Check:
    provider: str
    status: Literal["ok", "absent", "failed"]
    cause: str | None = None
    difference: float | None = None  # of its log density from the CPU's
    p50_ms: float | None = None
    max_ms: float | None = None

    def __str__(self) -> str:
        found = [f"{self.provider:22} {self.status}", self.cause]
        if self.difference is not None:
            found.append(f"differs from the CPU by {self.difference:.2g}")
        if self.p50_ms is not None:
            found.append(f"median {self.p50_ms:.2f} ms, slowest {self.max_ms:.2f} ms")
        return "; ".join(filter(None, found))


def report_checks(model: Path, device: Device, threads: int | None, format: str) -> None:
    """Opening the model on the CPU already compares that with the machine that exported it."""
    cpu = Scorer(model, "cpu", threads=threads)
    checks = [_timed(cpu)] if device == "cpu" else [_timed(cpu), _check_cuda(cpu, device)]
    as_json = json.dumps([asdict(check) for check in checks])
    click.echo(as_json if format == "json" else "\n".join(map(str, checks)))
    if any(check.status == "failed" for check in checks):
        sys.exit(EXIT_ERROR)


def _check_cuda(cpu: Scorer, device: Device) -> Check:
    if device == "auto" and (obstacle := prepare_cuda()):
        return Check(CUDA, "absent", obstacle)
    try:
        return _compared(Scorer(cpu.folder, "cuda", threads=cpu.threads), cpu)
    except DeviceError as error:
        return Check(CUDA, "failed", str(error))


def _compared(scorer: Scorer, cpu: Scorer) -> Check:
    got, expected = (each.score(stand_in_frame(cpu)).log_density for each in (scorer, cpu))
    check = replace(_timed(scorer), difference=abs(got - expected))
    if math.isclose(got, expected, rel_tol=RTOL, abs_tol=ATOL):
        return check
    return replace(check, status="failed", cause="its scores are wrong, so use --device cpu")


def _timed(scorer: Scorer) -> Check:
    total = time_stages(scorer, [stand_in_frame(scorer)], _RUNS)["total"]
    return Check(scorer.provider, "ok", p50_ms=total.p50_ms, max_ms=total.max_ms)
