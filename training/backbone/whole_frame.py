"""The image kind's front end, if it has a backbone: one descriptor for the whole frame."""

from functools import partial
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from ..settings import Settings
from .front_end import FrontEnd, restoring, untrained, usable
from .hub import published

_NEEDS = "a last map of cells, which its head only averages and normalises"
_MOST_ZOOM = 4  # beyond it, the backbone takes the traces of pixels and of JPEG for textures
_GRAIN_GAIN = 60  # pure noise then lies farther from a photo than photos do from each other


class FrameDescriptor(FrontEnd):
    """The descriptor is what the backbone's classifier reads, at unit length, and the grain.

    Whitened, it is the mean of the cells that come out. They differ as the backbone's last map
    does, and only serve to show where a fault is.
    """

    def __init__(self, backbone: Any, side: int) -> None:
        backbone.reset_classifier(0)
        super().__init__(backbone, backbone.num_features + 1)
        self._side = side

    @classmethod
    def pretrained(cls, settings: Settings, shape: tuple[int, ...]) -> Self:
        """It is tried on a working image of this `shape`."""
        name, file = settings.features.backbone, settings.features.backbone_file
        with usable(name, file, "--backbone-file", _NEEDS):
            descriptor = cls(published(name, file), settings.frame.size)
            descriptor(torch.zeros(1, *shape))
        return descriptor

    @classmethod
    def restored(cls, settings: Settings, state: dict[str, Tensor]) -> Self:
        with restoring(name := settings.features.backbone):
            descriptor = cls(untrained(name, None), settings.frame.size)
            descriptor.load_state_dict(state)
        return descriptor

    def forward(self, image: Tensor) -> Tensor:
        rgb = self._enlarged(self._standardised(image))
        cells = self.backbone.forward_features(rgb)  # (1, m, h, w)
        whole, mean = self._head(cells), cells.mean(dim=(2, 3), keepdim=True)
        raw = whole / _level(whole) + (cells - mean) / _level(cells).mean(dim=(2, 3), keepdim=True)
        grain = _GRAIN_GAIN * _grain(image).expand_as(raw[:, :1])
        return self._whitened(torch.cat([raw, grain], dim=1).permute(0, 2, 3, 1))

    def _head(self, cells: Tensor) -> Tensor:
        """(1, m, 1, 1), without the constant that the head adds, which would skew the length."""
        head = partial(self.backbone.forward_head, pre_logits=True)
        whole: Tensor = head(cells) - head(torch.zeros_like(cells))
        return whole[..., None, None]

    def _enlarged(self, rgb: Tensor) -> Tensor:
        """Small photos come at their own size. A cubic keeps their edges sharp."""
        side = min(self._side, _MOST_ZOOM * rgb.shape[-1])
        return rgb if side == rgb.shape[-1] else F.interpolate(rgb, (side, side), mode="bicubic")

    def whiten(self, raw: Tensor, mean: Tensor, whitener: Tensor) -> Tensor:
        """Take a Gaussian's whitener, scaled so that (P, m) `raw` get a mean variance of 1."""
        self.centre.copy_(mean)
        self.projection.copy_(whitener.T)
        self.projection /= self._whitened(raw).square().mean().sqrt() + 1e-6
        return self._whitened(raw)


def _grain(image: Tensor) -> Tensor:
    """A backbone is trained to overlook noise, and takes a frame of it for an ordinary photo."""
    across = image[:, :, 1:] - image[:, :, :-1]
    return (across[:, 1:] - across[:, :-1]).abs().mean(dim=(1, 2, 3), keepdim=True)


def _level(maps: Tensor) -> Tensor:
    return (maps.square().mean(dim=1, keepdim=True) + 1e-12).sqrt()
