"""The photos of a line's lessons. Training only carries them to export, which teaches them."""

import logging
from collections.abc import Iterator, Mapping

from runtime.errors import FrameError
from runtime.frames import Frame, Prepared, source_of
from runtime.inputs.copies import distinct
from runtime.inputs.image import ImagePreprocessing
from runtime.inputs.photos import OverlayError, images_by_kind, prepare_photo
from runtime.model.calibration import FEWEST_SITE_PHOTOS

from .checkpoint import Stored, ToTeach
from .data.dataset import Dataset
from .errors import TrainingError
from .kinds.base import Good, paths_in, photos_in

# As `Good`, where a folder's sub-folders name the kinds; or the photos of each kind by its name.
Photos = Good | Mapping[str, Good]

log = logging.getLogger("gpnd")


def read_to_teach(dataset: Dataset, good: Photos | None, defective: Photos | None) -> ToTeach:
    assert isinstance(dataset.preprocessing, ImagePreprocessing)
    if len(dataset.split.held_out) < FEWEST_SITE_PHOTOS:
        raise TrainingError(
            f"teaching needs {FEWEST_SITE_PHOTOS} held-out photos, and there are "
            f"{len(dataset.split.held_out)}: give more good photos, or teach with gpnd-calibrate"
        )
    sound, bad = (_prepared(dataset.preprocessing, each) for each in (good, defective))
    trained = set(dataset.digests)
    as_good = trained | {frame.digest for _, frame in sound}
    if both := [frame.source for _, frame in bad if frame.digest in as_good]:
        raise TrainingError(f"{len(both)} photos are both good and defective, such as {both[0]}")
    new = [(kind, frame) for kind, frame in sound if frame.digest not in trained]
    if len(new) < len(sound):
        log.info("%d photos to teach as good are among the training photos", len(sound) - len(new))
    return {"good": _stored(new), "defective": _stored(bad)}


def _prepared(
    preprocessing: ImagePreprocessing, photos: Photos | None
) -> list[tuple[str, Prepared]]:
    found = []
    for kind, frame in _by_kind(photos):
        try:
            found.append((kind, prepare_photo(preprocessing, frame)))
        except OverlayError as error:
            log.warning("left out %s: %s", source_of(frame), error)
        except FrameError as error:
            raise TrainingError(f"{source_of(frame)}: {error}") from None
    return [found[index] for index in distinct([frame.digest for _, frame in found])]


def _by_kind(photos: Photos | None) -> Iterator[tuple[str, Frame]]:
    if isinstance(photos, Mapping):
        yield from ((kind, frame) for kind, each in photos.items() for frame in photos_in(each))
    elif photos is not None and (paths := paths_in(photos)) is not None:
        for kind, images in (each for path in paths for each in images_by_kind(path).items()):
            yield from ((kind, image) for image in images)
    elif photos is not None:
        yield from (("", frame) for frame in photos_in(photos))


def _stored(photos: list[tuple[str, Prepared]]) -> dict[str, Stored]:
    kinds = dict.fromkeys(kind for kind, _ in photos)
    return {name: Stored.of([frame for kind, frame in photos if kind == name]) for name in kinds}
