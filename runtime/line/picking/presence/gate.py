"""The presence gate: what a frame shows that the empty conveyor does not."""

from dataclasses import dataclass

import cv2
import numpy as np

from ....arrays import Array
from ....inputs.image import Box
from ....inputs.resizing import WHITE, checked, displayable, usual_white_level, widened
from ...shots import LineError
from .blobs import SMALLEST_PART, Blob, distance_to, find_blobs
from .foreground import foreground, light

_SIDE = 640  # larger frames are shrunk to this
_HALO = 0.02  # of the frame: a part's blurred edge and its shadow


@dataclass(frozen=True)
class Scene:
    blobs: list[Blob]  # in the gate's box
    view: Array  # the box, shrunk
    blind: bool  # hardly any of the box looks like the empty frame
    mask: Array  # (H, W) of the whole, shrunk frame
    gain: float  # of the light, since the empty frame was taken

    @property
    def shows_part(self) -> bool:
        return any(blob.area >= SMALLEST_PART for blob in self.blobs)


class PresenceGate:
    """Compares frames with one of the empty conveyor."""

    def __init__(
        self, empty: Array, white_level: int | None = None, box: Box | None = None
    ) -> None:
        """Parts are looked for only in `box`, which is in pixels of `empty`.

        Without a model's white level, that of 16-bit frames is worked out from `empty`.
        """
        height, width = empty.shape[:2]
        x, y, w, h = box or (0, 0, width, height)
        if not (0 <= x < x + w <= width and 0 <= y < y + h <= height):
            raise LineError(
                f"the gate's box {x},{y},{w},{h} is not within the {width}x{height} empty frame"
            )
        scale = min(1, _SIDE / max(width, height))
        self._size = max(1, round(scale * width)), max(1, round(scale * height))
        left, top = int(scale * x), int(scale * y)
        self._corner = left, top
        self._box = np.s_[top : top + 1 + int(scale * h), left : left + 1 + int(scale * w)]
        self._white_level = white_level or usual_white_level(int(empty.max()))
        self._belt = widened(self._clipped(checked(empty, WHITE)), self._white_level)
        self._empty = self._small(empty)

    def look(self, image: Array) -> Scene:
        small = self._small(image)
        gain, blind = light(small[self._box], self._empty[self._box])
        mask = foreground(small, cv2.convertScaleAbs(self._empty, alpha=gain))
        return Scene(find_blobs(mask[self._box]), small[self._box], blind, mask, gain)

    def shows_part(self, image: Array) -> bool:
        return self.look(image).shows_part

    def alone(self, image: Array, scene: Scene, part: Blob) -> Array:
        """`image` with empty belt in the place of other parts, whose defects are not this one's."""
        share = self._others(scene, part)
        if not share.any():
            return image
        image = checked(image, WHITE)
        share = cv2.resize(share.astype(np.float32), image.shape[1::-1])
        belt = self._belt_for(image, scene.gain)
        blend = cv2.blendLinear(belt, image.astype(np.float32), share, 1 - share)
        return (blend if image.dtype.kind == "f" else np.rint(blend, out=blend)).astype(image.dtype)

    def _others(self, scene: Scene, part: Blob) -> Array:
        """(H, W): 1 on other parts, in the box or not, and fading to 0 short of `part`."""
        own, others = np.zeros_like(scene.mask), np.zeros_like(scene.mask)
        cv2.fillConvexPoly(own, part.hull + self._corner, 1)
        for blob in find_blobs(scene.mask):
            filled = cv2.fillConvexPoly(np.zeros_like(own), blob.hull, 1)
            if (filled & own).any():
                own |= filled
            elif blob.area >= SMALLEST_PART or blob.cut.any():
                others |= filled
        if not others.any():
            return others
        to_own, to_others = distance_to(own), distance_to(others)
        halo = np.minimum(_HALO * max(self._size), (to_own + to_others) / 3)
        return np.where(own, 0, np.clip(2 - to_others / np.maximum(halo, 0.1), 0, 1))

    def _belt_for(self, image: Array, gain: float) -> Array:
        """The empty frame in float32, at the size, depth and light of `image`."""
        belt = cv2.resize(self._belt, image.shape[1::-1], interpolation=cv2.INTER_AREA)
        if belt.ndim != image.ndim:
            belt = cv2.cvtColor(belt, cv2.COLOR_GRAY2BGR if belt.ndim == 2 else cv2.COLOR_BGR2GRAY)
        white = {"uint8": 255, "uint16": self._white_level}.get(image.dtype.name, 1)
        levels: Array = np.multiply(belt, gain * white / WHITE, dtype=np.float32)
        return levels.clip(max=white, out=levels)

    def _small(self, image: Array) -> Array:
        small = cv2.resize(checked(image, WHITE), self._size, interpolation=cv2.INTER_AREA)
        return displayable(self._clipped(small), self._white_level)

    def _clipped(self, image: Array) -> Array:
        return np.minimum(image, self._white_level) if image.dtype == np.uint16 else image
