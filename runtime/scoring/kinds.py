"""The three kinds of model: how each cuts a frame into samples, and shows where a fault is."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import Field

from ..arrays import Array, Floats, joined
from ..explain.heatmap import HeatGrid, cell_heat, pixel_heat
from ..explain.outline import cell_tones
from ..frames import Prepared
from ..inputs.image import ImagePreprocessing
from ..inputs.quality import Exposure
from ..inputs.resizing import WHITE
from ..inputs.tables.row import RowPreprocessing
from .design import Design, Features
from .tiling import Tiling, network_input

_HEAT_SIDE = 64


class ImageDesign(Design):
    """What the two kinds that take images share."""

    preprocessing: ImagePreprocessing

    def known_sample(self) -> Array:
        return np.asarray(WHITE // 4 + super().known_sample() // 2, np.uint16)

    def explanation(
        self, frame: Prepared, located: Floats, heat_scale: float, everywhere: bool
    ) -> dict[str, Any]:
        size = frame.size or (self.preprocessing.width, self.preprocessing.height)
        tones = self._tones(frame)
        grid = HeatGrid(located.copy(), size, self.preprocessing, heat_scale, tones, everywhere)
        return {"grid": grid}

    def _tones(self, frame: Prepared) -> Floats | None:
        return None


class Patches(ImageDesign):
    """A backbone turns the frame into cells, and each cell is a sample."""

    sample_part = "cells"

    kind: Literal["patch"] = "patch"
    tiling: Tiling
    exposure: Exposure = Exposure()

    @property
    def has_backbone(self) -> bool:
        return True

    @property
    def grid(self) -> tuple[int, int]:
        return self.tiling.grid(self.preprocessing.shape)

    @cached_property
    def inspected(self) -> Array:
        return self.tiling.inspected(self.preprocessing.shape, self.preprocessing.ignored)

    @property
    def batch_size(self) -> int:
        return 1

    def samples(self, values: Array, features: Features | None) -> Floats:
        assert features
        describe, gain = self.tiling.describe, self.exposure.gain
        cells = joined([describe(frame, features, gain(frame))[None] for frame in values])
        return cells if len(self.inspected) == cells.shape[1] else cells[:, self.inspected]

    def residual(self, x: Floats, reconstruction: Floats) -> Floats:
        return self.scoring.weighting.of_cells(x, reconstruction, self._around)

    def _around(self, values: Floats) -> Floats:
        """Sums over 3×3 cells. Those outside the frame or under the mask add nothing."""
        cells, masked = values, len(self.inspected) < math.prod(self.grid)
        if masked:
            cells = np.zeros((len(values), math.prod(self.grid), values.shape[2]), values.dtype)
            cells[:, self.inspected] = values
        rows = _with_both_neighbours(cells.reshape(-1, self.grid[1], values.shape[2]))
        sums = _with_both_neighbours(rows.reshape(len(values), self.grid[0], -1)).reshape(
            cells.shape
        )
        return sums[:, self.inspected] if masked else sums

    def located(self, heat: Floats, residual: Floats, deviation: float) -> Floats:
        return cell_heat(heat, self.inspected, self.grid)

    def _tones(self, frame: Prepared) -> Floats:
        return cell_tones(frame.values, self.grid)


def _with_both_neighbours(values: Floats) -> Floats:
    """Along the second axis."""
    sums = values.copy()
    sums[:, 1:] += values[:, :-1]
    sums[:, :-1] += values[:, 1:]
    return sums


class WholeImage(ImageDesign):
    """The frame is one sample: a backbone's descriptor, or its pixels channel by channel."""

    sample_part = "image"

    kind: Literal["image"] = "image"
    pretrained: bool = False

    @property
    def has_backbone(self) -> bool:
        return self.pretrained

    @property
    def batch_size(self) -> int:
        return 1 if self.pretrained else super().batch_size

    def samples(self, values: Array, features: Features | None) -> Floats:
        return self.described(values, features)[0]

    def described(self, values: Array, features: Features | None) -> tuple[Floats, Floats | None]:
        if not self.pretrained:
            return super().samples(network_input(values.transpose(0, 3, 1, 2)), features), None
        assert features
        cells = joined([features(network_input(frame[None])) for frame in values])
        return cells.mean(axis=(1, 2))[:, None], cells

    def residual(self, x: Floats, reconstruction: Floats) -> Floats:
        return self.scoring.weighting.of_images(x, reconstruction, self.preprocessing.shape)

    def located(self, heat: Floats, residual: Floats, deviation: float) -> Floats:
        if self.pretrained:
            return pixel_heat(heat[:, 0], np.array(list(map(self._pull, residual)))[:, None])
        planes = residual.reshape(len(heat), -1, *self.preprocessing.shape[:2])
        return pixel_heat(heat[:, 0], planes)

    def _pull(self, products: Floats) -> Floats:
        """How much more than the median cell each place draws the descriptor along the residual."""
        size = _HEAT_SIDE, _HEAT_SIDE
        pull: Floats = cv2.resize(np.maximum(products - np.median(products), 0), size)
        if (ignored := self.preprocessing.ignored) is not None:
            pull *= 1 - cv2.resize(ignored.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        return pull


class Rows(Design):
    """A table's row is one sample."""

    sample_part = "row"

    kind: Literal["vector"] = "vector"
    preprocessing: RowPreprocessing

    def known_sample(self) -> Array:
        return np.asarray(super().known_sample() % 17 / 8 - 1, np.float32)

    def located(self, heat: Floats, residual: Floats, deviation: float) -> Floats:
        return residual[:, 0] / deviation

    def explanation(
        self, frame: Prepared, located: Floats, heat_scale: float, everywhere: bool
    ) -> dict[str, Any]:
        return {"columns": self.preprocessing.contributions(self.novelty(frame.values, located))}

    def novelty(self, values: Floats, located: Floats) -> Floats:
        """Squared deviations: from the usual value, and from what the other values lead to."""
        return np.asarray(values**2 + located**2)


AnyDesign = Annotated[Patches | WholeImage | Rows, Field(discriminator="kind")]
