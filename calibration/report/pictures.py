"""A part's photo, and its outlines as a layer of their own, so that they can be switched off."""

import base64
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from runtime import Result
from runtime.arrays import Array
from runtime.inputs.decoding import read_image
from runtime.inputs.photos import tagged

_SIDES_PX = 1280, 1024, 800, 640, 512, 400, 320, 256, 200
_QUALITY = cv2.IMWRITE_JPEG_QUALITY, 75


@dataclass(frozen=True)
class Picture:
    photo: str  # a JPEG, in base64
    outlines: str | None  # a transparent PNG, in base64

    @classmethod
    def of(cls, result: Result, path: Path, most_bytes: int) -> "Picture | None":
        """The largest picture that fits. A row has none."""
        if result.grid is None:
            return None
        pixels = read_image(path)
        for side in _SIDES_PX:
            plain = result.grid.overlay(pixels, (), side)
            photo = cv2.imencode(".jpg", plain, _QUALITY)[1].tobytes()
            if len(photo) <= most_bytes:
                break
        if not result.regions:
            return cls(_base64(photo), None)
        drawn = result.grid.overlay(pixels, result.regions, side)
        return cls(_base64(photo), _base64(_layer(drawn, tagged(plain))))


def _layer(drawn: Array, plain: Array) -> bytes:
    """What was drawn on `plain`, with all else transparent."""
    layer = cv2.cvtColor(drawn, cv2.COLOR_BGR2BGRA)
    layer[np.equal(drawn, plain).all(axis=2)] = 0
    return cv2.imencode(".png", layer, (cv2.IMWRITE_PNG_COMPRESSION, 6))[1].tobytes()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
