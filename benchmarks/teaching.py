"""What teaching gains and costs, on MVTec-style sets: python -m benchmarks.teaching SETS..."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np

from calibration.calibrate import calibrate
from calibration.evaluate import read_test_set
from calibration.teaching.example import Example, spaced
from calibration.teaching.learning import MOST_SITE_PHOTOS, Course
from runtime import FrameError, Scorer
from runtime.arrays import Array, Floats
from runtime.inputs.decoding import find_images, read_image
from runtime.model.calibration import Teaching
from runtime.scoring.lessons import NO_LESSONS
from runtime.verdicts import passes

from .harness import FOLDER, cached, print_table, runs_option, trained
from .looks import FAULTS, FURTHER_VARIANTS, Change, resupplied

_COUNTS, _DRAWS, _RATE = (1, 3, 10, 30), 3, 0.05
_TAUGHT, _SITE_PHOTOS = 10, 200
_MOST_OF_VARIANT = 60  # good photos, and as many defective ones
_MOST_OF_FAULT = 10

Figures = dict[str, float]


class Site:
    """Each photo passes the graphs once. The set's good test photos are the site's."""

    def __init__(self, scorer: Scorer, folder: Path) -> None:
        self.scorer, self.test = scorer, read_test_set(folder)
        self.good, self.defective = self.read(self.test.good), self.read(self.test.defective)

    def read(self, paths: Sequence[Path], change: Change = np.asarray) -> list[Example]:
        frames = ((self.scorer.prepare(change(read_image(p))), p.parent.name) for p in paths)
        return [Example.of(*each, self.scorer.formula, NO_LESSONS) for each in frames]

    def teach(self, **photos: Sequence[Example]) -> Teaching:
        site = spaced(self.good, MOST_SITE_PHOTOS)
        return Course(self.scorer.formula, Teaching(), site, **photos).learn()

    def passed(self, teaching: Teaching, *groups: Sequence[Example]) -> list[float]:
        """The share of each group that passes, at the γ that rejects 5% of the site's photos."""
        gamma = self._gamma(teaching)
        return [float(np.mean(passes(self._scores(teaching, each), gamma))) for each in groups]

    def named(self, teaching: Teaching, photos: Sequence[Example]) -> float:
        """The share of the rejects among them that carry a kind's name."""
        lessons, gamma = teaching.open(), self._gamma(teaching)
        scores = (each.judged(self.scorer.formula, lessons) for each in photos)
        rejects = [score for score in scores if not passes(sum(score.terms), gamma)]
        return sum(bool(each.resembles(gamma)) for each in rejects) / max(len(rejects), 1)

    def _gamma(self, teaching: Teaching) -> float:
        return float(np.sort(self._scores(teaching, self.good))[int(_RATE * len(self.good))])

    def _scores(self, teaching: Teaching, photos: Sequence[Example]) -> Floats:
        if not teaching.photos:
            return np.array([sum(each.parts.values()) for each in photos])
        lessons, optimism = teaching.open(), teaching.optimism
        scores = [each.score_under(self.scorer.formula, lessons) for each in photos]
        return np.subtract(scores, [optimism.get(each.fingerprint.digest, 0) for each in photos])


def _drawn(photos: Sequence[Any], count: int, seed: int) -> tuple[list[Any], list[Any]]:
    order = [photos[i] for i in np.random.default_rng(seed).permutation(len(photos))]
    return order[:count], order[count:]


def _defects(site: Site, seed: int) -> Iterator[Figures]:
    for count in _COUNTS:
        taught, others = _drawn(site.defective, count, seed)
        teaching = site.teach(defective=taught)
        yield {
            f"{count} taught: other defects missed before": site.passed(Teaching(), others)[0],
            f"{count} taught: other defects missed after": site.passed(teaching, others)[0],
        }


def _one_kind(site: Site, seed: int) -> Iterator[Figures]:
    """Each kind in turn. At least three of its photos are left to be named."""
    kinds = sorted({each.kind for each in site.defective})
    for kind in kinds if len(kinds) > 1 else ():
        own = [each for each in site.defective if each.kind == kind]
        others = [each for each in site.defective if each.kind != kind]
        taught, alike = _drawn(own, min(_TAUGHT, len(own) - 3), seed)
        teaching = site.teach(defective=taught)
        yield {
            "one kind taught: other kinds missed before": site.passed(Teaching(), others)[0],
            "one kind taught: other kinds missed after": site.passed(teaching, others)[0],
            "one kind taught: its rejects that carry its name": site.named(teaching, alike),
            "one kind taught: other rejects that carry its name": site.named(teaching, others),
        }


def _variant(site: Site, name: str, change: Change, draws: int) -> Iterator[Figures]:
    """The variant's photos are the site's own, changed. None is both taught and judged."""
    good = site.read(spaced(site.test.good, _MOST_OF_VARIANT), change)
    bad = site.read(spaced(site.test.defective, _MOST_OF_VARIANT), change)
    plain = spaced(site.defective, _MOST_OF_VARIANT)
    for seed in range(draws):
        taught, others = _drawn(good, _TAUGHT, seed)
        before = site.passed(Teaching(), others, plain)
        after = site.passed(site.teach(good=taught), others, bad, plain)
        yield {
            f"{name}: false rejects before": 1 - before[0],
            f"{name}: false rejects after": 1 - after[0],
            f"{name}: its defects missed": after[1],
            f"{name}: the same defects on old parts missed before": before[1],
            f"{name}: the same defects on old parts missed after": after[2],
        }


def _faults(site: Site) -> Figures:
    taught, others = _drawn(site.test.good, _TAUGHT, _DRAWS)
    teaching = site.teach(good=site.read(taught, resupplied))
    faulty = (site.read(others[:_MOST_OF_FAULT], change) for change in FAULTS.values())
    shares = zip(FAULTS, site.passed(teaching, *faulty), strict=True)
    return {f"variant with {name}: passed": share for name, share in shares}


def _costs(site: Site, folder: Path) -> Figures:
    """The whole of `calibrate`, from files. Shifted photos make up the 200."""
    test, usable = site.test, [path for path in site.test.good if _within_gates(site.scorer, path)]
    photos = map(read_image, cycle(usable))
    shutil.copytree(site.scorer.folder, folder / "model")
    (folder / "site").mkdir()
    for number, photo in enumerate(islice(photos, _SITE_PHOTOS)):
        cv2.imwrite(str(folder / f"site/{number}.jpg"), np.roll(photo, number // len(usable), 1))
    variants = [resupplied(read_image(path)) for path in test.good[: _TAUGHT + 1]]
    scorer, start = Scorer(folder / "model", "cpu", threads=1), time.process_time()
    untaught = scorer.under(scorer.calibration)
    lessons = {"teach_defective": spaced(test.defective, _TAUGHT), "teach_good": variants[1:]}
    calibrate(scorer, find_images(folder / "site"), **lessons, count_near_copies=True, force=True)
    return {
        "seconds to teach both, with 200 site photos": time.process_time() - start,
        "added time, a frame of the old parts": _slowdown(
            untaught, scorer, read_image(test.good[0])
        ),
        "added time, a frame of the variant": _slowdown(untaught, scorer, variants[0]),
    }


def _within_gates(scorer: Scorer, path: Path) -> bool:
    frame = scorer.prepare(path)
    try:
        scorer.design.gates.check(frame.brightness, frame.sharpness, passes=True)
    except FrameError:
        return False
    return True


def _slowdown(before: Scorer, after: Scorer, frame: Array) -> float:
    """The two take turns, so that a busy machine slows both alike."""
    times = np.empty((100, 2))
    for turn, index in np.ndindex(times.shape):
        start = time.process_time()
        list((before, after)[index].score_each([frame]))
        times[turn, index] = time.process_time() - start
    return float(np.median(times[:, 1] / times[:, 0]) - 1)


def _of_defects(site: Site) -> list[Figures]:
    return [
        run for seed in range(_DRAWS) for run in (*_defects(site, seed), *_one_kind(site, seed))
    ]


def _of_variant(site: Site) -> list[Figures]:
    return list(_variant(site, "variant", resupplied, _DRAWS))


def _of_looks(site: Site) -> list[Figures]:
    further = (run for each in FURTHER_VARIANTS.items() for run in _variant(site, *each, draws=1))
    return [*further, _faults(site)]


def _of_costs(site: Site) -> list[Figures]:
    with tempfile.TemporaryDirectory() as work:
        return [_costs(site, Path(work))]


_SECTIONS = {"defects": _of_defects, "variant": _of_variant, "looks": _of_looks, "costs": _of_costs}


def _figures(folder: Path, models: Path | None, sections: Sequence[str], runs: Path) -> Figures:
    with ExitStack() as stack:

        @cache
        def site() -> Site:
            ready = models and Scorer(models / folder.name / "model", "cpu", threads=1)
            return Site(ready or stack.enter_context(trained(folder / "train/good")), folder)

        def section(name: str) -> Any:
            return cached(runs / name / f"{folder.name}.json", lambda: _SECTIONS[name](site()))

        done = [run for name in sections for run in section(name)]
    keys = dict.fromkeys(key for run in done for key in run)
    return {key: float(np.mean([run[key] for run in done if key in run])) for key in keys}


@click.command()
@click.argument("sets", nargs=-1, required=True, type=FOLDER)
@click.option("--models", type=FOLDER, help="Take MODELS/SET/model, in the place of training.")
@click.option("--only", multiple=True, type=click.Choice(list(_SECTIONS)), default=list(_SECTIONS))
@runs_option
def main(sets: tuple[Path, ...], models: Path | None, only: tuple[str, ...], runs: Path) -> None:
    by_set = [_figures(folder, models, only, runs / "teaching") for folder in sets]
    rows = (
        [
            key,
            *(each.get(key, "") for each in by_set),
            np.mean([e[key] for e in by_set if key in e]),
        ]
        for key in dict.fromkeys(key for each in by_set for key in each)
    )
    print_table(["", *(folder.name for folder in sets), "mean"], rows)


if __name__ == "__main__":
    main()
