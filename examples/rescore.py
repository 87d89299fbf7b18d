"""Rescore an archive on all cores: python -m examples.rescore MODEL FOLDER.

A Scorer pickles as its folder and options, so each worker opens the model once.
"""

import json
import multiprocessing
import sys
from typing import Any

from runtime import Scorer
from runtime.frames import Frame

_scorer: Scorer


def _start(scorer: Scorer) -> None:
    global _scorer
    _scorer = scorer


def _score(frame: Frame) -> dict[str, Any]:
    return next(_scorer.score_each([frame])).as_dict()


def main(model: str, folder: str) -> None:
    scorer = Scorer(model, "cpu", threads=1)
    with multiprocessing.get_context("spawn").Pool(None, _start, (scorer,)) as pool:
        for record in pool.imap(_score, scorer.frames(folder), chunksize=8):
            print(json.dumps(record))


if __name__ == "__main__":
    main(*sys.argv[1:])
