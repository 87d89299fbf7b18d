"""A camera in the wrong pixel format makes every part a reject. These checks name the cause."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from .arrays import Array
from .errors import FrameError
from .frames import Frame, Prepared
from .inputs.mosaic import in_colour
from .model.manifest import Manifest
from .result import Fault, Result
from .verdicts import passes

_LEAST_GAIN = 0.04  # units of heat: about half a spread of the good frames' scores


class Judge(Protocol):
    """What the checks need of the Scorer that calls them."""

    manifest: Manifest

    @property
    def gamma(self) -> float: ...

    def score_each(self, frames: Iterable[Frame], *, rgb: bool) -> Iterator[Result | Fault]: ...


def check_pixel_format(scorer: Judge, frame: Prepared, log_density: float) -> None:
    if frame.white_levels:
        _check_depth(scorer, frame, *frame.white_levels)
    if frame.mosaic is not None and not passes(log_density, scorer.gamma):
        _check_mosaic(scorer, frame.mosaic, log_density)


def _check_depth(scorer: Judge, frame: Prepared, apparent: int, expected: int) -> None:
    """Too dark for the model, and yet an ordinary frame if it is read at its apparent depth."""
    assert frame.brightness is not None and frame.sharpness is not None
    gates, gain = scorer.manifest.design.gates, expected / apparent
    too_dark = frame.brightness < gates.min_brightness <= gain * frame.brightness
    if too_dark and gain * frame.sharpness >= gates.min_sharpness:
        raise FrameError(
            f"the frame is too dark: its values fit in {apparent.bit_length()} bits, but the model "
            f"expects {expected.bit_length()}: check the camera's bit depth, and then the light"
        )


def _check_mosaic(scorer: Judge, mosaic: Array, log_density: float) -> None:
    """A model does not record whether it learnt from mosaics. If it did, colour is no better."""
    least_gain = max((scorer.gamma - log_density) / 2, _LEAST_GAIN * scorer.manifest.heat_scale)
    colour = in_colour(mosaic)
    for rgb in (False, True):  # nothing shows which of the pixels that are not green are red
        outcome = next(scorer.score_each([colour], rgb=rgb))
        if isinstance(outcome, Result) and outcome.log_density > log_density + least_gain:
            raise FrameError(
                "the frame is a raw Bayer mosaic, but the model learnt from colour images: "
                "set the camera's pixel format to BGR or RGB"
            )
