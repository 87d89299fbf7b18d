"""The patch kind's front end: a frozen backbone, and one whitened descriptor for each cell."""

import copy
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from timm.layers.conv2d_same import Conv2dSame
from torch import Tensor, nn
from torch.nn import functional as F

from runtime.arrays import Floats
from runtime.scoring.engine import CPU, Graph
from runtime.scoring.tiling import Tiling

from ..settings import BackboneSettings
from .front_end import FrontEnd, restoring, untrained, usable
from .hub import published
from .pruning import narrow_as
from .streamlining import streamline

CELL_PX = 16
_TILE_CELLS, _MARGIN_CELLS = 40, 5
_SMALLEST_VARIANCE = 1e-5  # of the largest; whitening must not blow up dead directions
_NEEDS = "stages of stride 8 and 16"

_Factory = Callable[[str, Path | None], nn.Module]


class Axes(NamedTuple):
    """For each of a descriptor's m values."""

    variances: Floats  # before whitening
    gains: Floats  # by which whitening multiplied it


class Descriptors(FrontEnd):
    """(1, H, W, 3) BGR from 0 to 1, to (1, H/16, W/16, m). A second backbone's values come last."""

    def __init__(self, backbone: Any, lengths: float) -> None:
        stages = [[e["reduction"] for e in backbone.feature_info].index(r) for r in (8, CELL_PX)]
        fine, coarse = (backbone.feature_info[stage]["num_chs"] for stage in stages)
        backbone.prune_intermediate_layers(stages, prune_norm=True)
        super().__init__(backbone, fine + 2 * coarse)
        self._stages, self._lengths, self._part_sizes = stages, lengths, [fine, coarse, coarse]
        # Padding by a cell gives one output too many along each side. TensorFlow's rule leaves it
        # last, and PyTorch's first. Networks trained under the former also look a quarter of a
        # cell up and to the left.
        tensorflow = any(isinstance(module, Conv2dSame) for module in backbone.modules())
        self._cells = slice(0, -1) if tensorflow else slice(1, None)
        before = CELL_PX // 4 if tensorflow else CELL_PX // 2
        self._padding = [before, CELL_PX - before] * 2
        self.second: Descriptors | None = None

    @classmethod
    def pretrained(cls, settings: BackboneSettings, tiles: Tensor) -> Self:
        """On the device of `tiles`, which are input like the product's."""
        return cls._assembled(settings, tiles, published)

    @classmethod
    def restored(cls, settings: BackboneSettings, state: dict[str, Tensor]) -> Self:
        blank = torch.zeros(1, 4 * CELL_PX, 4 * CELL_PX, 3)
        descriptors = cls._assembled(settings.model_copy(update={"pruning": 0}), blank, untrained)
        with restoring(settings.backbone):
            narrow_as(descriptors, state)
            descriptors.load_state_dict(state)
        return descriptors

    @classmethod
    def _assembled(cls, settings: BackboneSettings, tiles: Tensor, create: _Factory) -> Self:
        with usable(settings.backbone, settings.backbone_file, "--backbone-file", _NEEDS):
            descriptors = cls(create(settings.backbone, settings.backbone_file), settings.lengths)
        if settings.streamline:
            streamline(descriptors.to(tiles.device), tiles, settings.pruning)
        if name := settings.second_backbone:
            file = settings.second_backbone_file
            with usable(name, file, "--second-backbone-file", _NEEDS):
                descriptors.second = cls(create(name, file), settings.lengths)
        return descriptors.to(tiles.device)

    @property
    def size(self) -> int:
        """m."""
        return len(self.centre) + (self.second.size if self.second else 0)

    def forward(self, image: Tensor) -> Tensor:
        rgb = self._standardised(image)
        # Strided layers centre their outputs on the cells' corners. A cell of padding in all moves
        # them to the cells' centres, and keeps the network's own zeros away from the frame.
        padded = F.pad(rgb, self._padding, mode="replicate")
        fine, coarse = self.backbone.forward_intermediates(
            padded, self._stages, stop_early=True, intermediates_only=True
        )
        cells, first = self._cells, self._cells.start
        parts = (  # texture, the cell itself, and its surroundings, which show a part out of place
            F.avg_pool2d(fine[..., first:, first:], 3, 2),
            coarse[..., cells, cells],
            F.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)[..., cells, cells],
        )
        # Lengths follow the local contrast, and so the light: only a low power of them is kept.
        power = (self._lengths - 1) / 2
        units = [p * ((p * p).mean(dim=1, keepdim=True) + 1e-24) ** power for p in parts]
        own = self._whitened(torch.cat(units, dim=1).permute(0, 2, 3, 1))
        return torch.cat([own, self.second(image)], dim=3) if self.second else own

    def fastest(self, tiling: Tiling) -> Callable[[Floats], Floats]:
        """As it is now, whatever `whiten` does later.

        On a CPU, onnxruntime runs these backbones about three times as fast as torch.
        """
        if self.centre.is_cuda:
            return copy.deepcopy(self).on_array
        return Graph(self.graph(tiling.input_shape), CPU, torch.get_num_threads())

    def project(self, raw: Tensor) -> Tensor:
        """(P, m) descriptors from before `whiten`, as they are after it."""
        own = self._whitened(raw[:, : len(self.centre)])
        rest = [self.second.project(raw[:, len(self.centre) :])] if self.second else []
        return torch.cat([own, *rest], dim=1)

    def whiten(self, raw: Tensor, power: float) -> Axes:
        """Fit the projection to (P, m) raw descriptors: PCA, with variances to the −`power`.

        Each backbone by itself: together, their disagreements would be amplified most.
        """
        own = raw[:, : len(self.centre)].double()
        parts = torch.split(own, self._part_sizes, dim=1)
        levels = torch.cat([part.square().mean().sqrt().expand(part.shape[1]) for part in parts])
        levels = levels + 1e-12  # the three parts count alike, whatever their lengths
        variances, axes = torch.linalg.eigh(torch.cov((own / levels).T))
        variances = variances.clamp(min=_SMALLEST_VARIANCE * variances[-1] + 1e-12)
        gains = variances**-power
        gains /= (variances * gains**2).mean().sqrt()
        self.centre.copy_(own.mean(dim=0))
        self.projection.copy_(axes * gains / levels[:, None])
        found = Axes(variances.cpu().numpy(), gains.cpu().numpy())
        if not self.second:
            return found
        rest = self.second.whiten(raw[:, len(self.centre) :], power)
        return Axes(*map(np.concatenate, zip(found, rest, strict=True)))


def plan_tiling(height: int, width: int) -> Tiling:
    """One tile where the working image is small; otherwise equal tiles that overlap."""
    rows, columns = height // CELL_PX, width // CELL_PX
    if rows * columns > _TILE_CELLS**2:
        rows, columns = _tile_side(rows), _tile_side(columns)
    return Tiling(cell_px=CELL_PX, rows=rows, columns=columns, margin=_MARGIN_CELLS)


def _tile_side(cells: int) -> int:
    if cells <= _TILE_CELLS:
        return cells
    inner = cells - 2 * _MARGIN_CELLS
    count = math.ceil(inner / (_TILE_CELLS - 2 * _MARGIN_CELLS))
    return math.ceil(inner / count) + 2 * _MARGIN_CELLS
