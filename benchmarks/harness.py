"""What the benchmarks share: cached runs, models through the product, and tables."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np

from runtime import Result, Scorer
from runtime.arrays import Floats
from runtime.frames import Frame
from runtime.model.atomic import write_atomic

PEERS = Path(__file__).with_name("peers.py")
FOLDER = click.Path(exists=True, path_type=Path)
runs_option = click.option(
    "--runs", type=click.Path(path_type=Path), default="runs", help="Finished runs are kept here."
)
set_option = click.option(
    "--set",
    "choices",
    default="{}",
    callback=lambda _context, _option, text: json.loads(text),
    help="Training settings as JSON.",
)
peers_option = click.option("--peers", help="The python of the environment that has anomalib.")


def cached(path: Path, compute: Callable[[], Any]) -> Any:
    """So that an interrupted benchmark resumes. Delete the folder when the code changes."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, json.dumps(compute()).encode())
    return json.loads(path.read_text())


def label(choices: dict[str, Any]) -> str:
    text = ",".join(f"{key}={value}" for key, value in sorted(choices.items())) or "default"
    return "".join(c for c in text if c.isalnum() or c in ",=._-")


@contextmanager
def trained(good: Any, **choices: Any) -> Iterator[Scorer]:
    """The Scorer takes as many threads as torch, so OMP_NUM_THREADS=1 lets two runs share a PC."""
    import torch

    from export.export import export
    from training.settings import Settings
    from training.train import train

    with tempfile.TemporaryDirectory() as folder:
        run = train(good, Path(folder, "run.pt"), Settings.resolve(**choices))
        yield Scorer(export(run, Path(folder, "model")).folder, threads=torch.get_num_threads())


def terms_of(scorer: Scorer, frames: Iterable[Frame]) -> Floats:
    """(B, 3). A fault is never a pass, so it scores below everything."""
    outcomes = scorer.score_each(frames)
    return np.array([o.terms if isinstance(o, Result) else [-1e30] * 3 for o in outcomes])


def peer(python: str, *arguments: object) -> str:
    """The last line that a function of peers.py prints."""
    done = subprocess.run([python, PEERS, *map(str, arguments)], stdout=subprocess.PIPE, check=True)
    return done.stdout.decode().strip().rpartition("\n")[2]


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
