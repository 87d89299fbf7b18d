"""What the front ends share: a frozen backbone and a fitted projection, as features.onnx."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from torch import Tensor, nn

from runtime.arrays import Floats

from ..errors import CheckpointError, TrainingError
from ..tracing import to_onnx


class FrontEnd(nn.Module):
    """(1, H, W, C) BGR or grey from 0 to 1, to (1, h, w, m) cells."""

    centre: Tensor
    projection: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: Any, size: int) -> None:
        super().__init__()
        self.backbone = backbone
        for name, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(name, torch.tensor(backbone.pretrained_cfg[key]).view(3, 1, 1))
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("projection", torch.eye(size))
        self.eval().requires_grad_(False)

    @torch.no_grad()
    def on_array(self, tile: Floats) -> Floats:
        """In the place of features.onnx."""
        cells: Tensor = self(torch.from_numpy(tile).to(self.centre.device))
        return cells.cpu().numpy()

    def graph(self, shape: tuple[int, ...]) -> bytes:
        """features.onnx, for (H, W, C) input."""
        return to_onnx(self, {"image": torch.zeros(1, *shape)}, ["cells"], {})

    def _standardised(self, image: Tensor) -> Tensor:
        """(1, 3, H, W), as the backbone was trained."""
        return (image.permute(0, 3, 1, 2).flip(1) - self.mean) * (1 / self.deviation)

    def _whitened(self, own: Tensor) -> Tensor:
        return (own - self.centre) @ self.projection


def untrained(name: str, _file: Path | None) -> nn.Module:
    return timm.create_model(name.removeprefix("timm/"))


@contextmanager
def usable(name: str, file: Path | None, option: str, needs: str) -> Iterator[None]:
    try:
        yield
    except LocalEntryNotFoundError:
        raise TrainingError(
            f"cannot download the backbone {name}: with no network, give its weights with {option}"
        ) from None
    except Exception as error:  # timm passes on whatever its hub client or loader raised
        cure = "" if file else f"; with no network, give its weights with {option}"
        raise TrainingError(
            f"cannot use the backbone {name}, which must be a timm network with {needs} "
            f"({str(error)[:200]}){cure}"
        ) from None


@contextmanager
def restoring(name: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, LookupError):
        raise CheckpointError(
            f"the checkpoint's {name} has other layers than this installation "
            "builds: export it where it was trained, or train again"
        ) from None
