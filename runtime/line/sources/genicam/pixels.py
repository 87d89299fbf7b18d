"""From a camera's bytes to a grey or BGR image. Values keep the sensor's own depth."""

import re
from dataclasses import dataclass

import cv2
import numpy as np
from harvesters.util.pfnc import Dictionary, dict_by_names

from ....arrays import Array

_DEPTH = re.compile(r"(8|1[0246]|1[02](p|Packed))$")
# The kinds of format that can be read, and how each becomes BGR.
_CONVERSIONS = {
    "Mono": None,
    "BayerRG": cv2.COLOR_BayerRGGB2BGR,
    "BayerGR": cv2.COLOR_BayerGRBG2BGR,
    "BayerGB": cv2.COLOR_BayerGBRG2BGR,
    "BayerBG": cv2.COLOR_BayerBGGR2BGR,
    "RGB": cv2.COLOR_RGB2BGR,
    "RGBa": cv2.COLOR_RGBA2BGR,
    "BGR": None,
    "BGRa": cv2.COLOR_BGRA2BGR,
}


def can_read(format: str) -> bool:
    kind = _DEPTH.sub("", format)
    is_plain = kind.startswith(("Mono", "Bayer")) or format == f"{kind}8"
    return kind in _CONVERSIONS and is_plain and bool(Dictionary.get_proxy(format))


@dataclass(frozen=True)
class Layout:
    format: str
    width: int
    height: int

    def image(self, content: bytes, offset: int = 0, padding: int = 0) -> Array:
        """A new array. harvesters' own images go wrong where `padding` bytes follow each row."""
        row_bits = self.width * (dict_by_names[self.format] >> 16 & 0xFF)
        size = (row_bits + 8 * padding) * self.height // 8
        data = np.frombuffer(content, np.uint8, size, offset)
        if padding:
            data = data.reshape(self.height, -1)[:, :-padding].ravel()
        values: Array = Dictionary.get_proxy(self.format).expand(data)
        image = values.reshape(self.height, self.width, -1)
        image = image[..., 0] if image.shape[2] == 1 else image
        conversion = _CONVERSIONS[_DEPTH.sub("", self.format)]
        return image.copy() if conversion is None else cv2.cvtColor(image, conversion)
