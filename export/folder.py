"""Putting a model folder in place without ever losing the one before it."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from runtime import ModelError
from runtime.model.atomic import scratch_beside, sync_folder
from runtime.model.calibration import Calibration
from runtime.model.manifest import MANIFEST, Manifest

from .errors import ExportError

log = logging.getLogger("gpnd")


def check_destination(out: Path, force: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / MANIFEST).exists():
        raise ExportError(f"{out} exists and is not a model: choose another --out")
    if not force:
        raise ExportError(f"{out} holds a model: choose another --out, or replace it with --force")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A scratch folder that becomes `out` if the block succeeds. An earlier model moves aside."""
    out.parent.mkdir(parents=True, exist_ok=True)
    (scratch := scratch_beside(out)).mkdir()
    try:
        yield scratch
        _swap(scratch, out)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap(scratch: Path, out: Path) -> None:
    if (out / MANIFEST).exists():
        names = (out.with_name(f"{out.name}.replaced-{number}") for number in count(1))
        earlier = out.rename(next(name for name in names if not name.exists()))
        try:
            scratch.rename(out)
        except BaseException:
            earlier.rename(out)
            raise
        log.info("the earlier model and its calibration are now in %s", earlier)
        if _is_calibrated(earlier) and not _is_calibrated(out):
            log.warning(
                "gamma is provisional again: the site's calibration belongs to the earlier model; "
                "run gpnd-calibrate --good DIR before this one inspects parts"
            )
        if (lost := _lessons(earlier)) and not _lessons(out):
            log.warning(
                "the earlier model was taught %s, and this one nothing: give the same folders to "
                "gpnd-calibrate or gpnd-train",
                lost,
            )
    else:
        if out.exists():
            out.rmdir()
        scratch.rename(out)
    sync_folder(out.parent)


def _is_calibrated(folder: Path) -> bool:
    return bool((calibration := _calibration(folder)) and not calibration.current.provisional)


def _lessons(folder: Path) -> str:
    return calibration.taught.in_words if (calibration := _calibration(folder)) else ""


def _calibration(folder: Path) -> Calibration | None:
    try:
        return Calibration.read(folder, Manifest.read(folder).id)
    except ModelError:  # a damaged model can be replaced too
        return None
