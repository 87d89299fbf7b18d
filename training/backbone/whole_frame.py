"""The image kind's front end, if it has a backbone: one descriptor for the whole frame."""

from typing import Any, Self

import torch
from torch import Tensor

from ..settings import BackboneSettings
from .front_end import FrontEnd, restoring, untrained, usable
from .hub import published

_NEEDS = "a last map of cells, which its head only averages and normalises"


class FrameDescriptor(FrontEnd):
    """The descriptor is what the backbone's classifier reads, at unit length, and whitened.

    It is the mean of the cells that come out. They differ as the backbone's last map does, and
    only serve to show where a fault is.
    """

    def __init__(self, backbone: Any) -> None:
        backbone.reset_classifier(0)
        super().__init__(backbone, backbone.num_features)

    @classmethod
    def pretrained(cls, settings: BackboneSettings, side: int) -> Self:
        with usable(settings.backbone, settings.backbone_file, "--backbone-file", _NEEDS):
            descriptor = cls(published(settings.backbone, settings.backbone_file))
            descriptor(torch.zeros(1, side, side, 3))
        return descriptor

    @classmethod
    def restored(cls, settings: BackboneSettings, state: dict[str, Tensor]) -> Self:
        with restoring(settings.backbone):
            descriptor = cls(untrained(settings.backbone, None))
            descriptor.load_state_dict(state)
        return descriptor

    def forward(self, image: Tensor) -> Tensor:
        cells = self.backbone.forward_features(self._standardised(image))  # (1, m, h, w)
        whole = self.backbone.forward_head(cells, pre_logits=True)[..., None, None]
        mean = cells.mean(dim=(2, 3), keepdim=True)
        raw = whole / _level(whole) + (cells - mean) / _level(cells).mean(dim=(2, 3), keepdim=True)
        return self._whitened(raw.permute(0, 2, 3, 1))

    def whiten(self, raw: Tensor, mean: Tensor, whitener: Tensor) -> Tensor:
        """Take a Gaussian's whitener, scaled so that (P, m) `raw` get a mean variance of 1."""
        self.centre.copy_(mean)
        self.projection.copy_(whitener.T)
        self.projection /= self._whitened(raw).square().mean().sqrt() + 1e-6
        return self._whitened(raw)


def _level(maps: Tensor) -> Tensor:
    return (maps.square().mean(dim=1, keepdim=True) + 1e-12).sqrt()
