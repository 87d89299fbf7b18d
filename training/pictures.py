"""The paper's pictures: loss curves, reconstructions and samples."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torchvision.utils import make_grid

from runtime.inputs.decoding import encode_image
from runtime.inputs.resizing import displayable
from runtime.scoring.kinds import WholeImage

from .checkpoint import Checkpoint

_ACROSS = 16


@torch.no_grad()
def write_pictures(checkpoint: Checkpoint, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _loss_curves(checkpoint).savefig(folder / "losses.png")
    if not isinstance(checkpoint.design, WholeImage) or checkpoint.design.pretrained:
        return
    networks, design = checkpoint.networks(), checkpoint.design
    x = torch.from_numpy(design.samples(checkpoint.held_out.values[:_ACROSS].numpy(), None)[:, 0])
    z = torch.randn(4 * _ACROSS, design.latent_size, generator=torch.Generator().manual_seed(0))
    side = design.preprocessing.shape[0]
    pairs = torch.cat([x, networks.decoder(networks.encoder(x))])
    (folder / "reconstructions.png").write_bytes(_sheet(pairs, side, len(x)))
    (folder / "samples.png").write_bytes(_sheet(networks.decoder(z), side, _ACROSS))


def _loss_curves(checkpoint: Checkpoint) -> Figure:
    losses, figure = checkpoint.progress["losses"], Figure(layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="loss", yscale="log")
    steps = np.linspace(0, checkpoint.settings.schedule.steps, len(losses) + 1)[1:]
    for player in losses[0]:
        axes.plot(steps, [entry[player] for entry in losses], marker=".", label=player)
    axes.legend()
    return figure


def _sheet(samples: Tensor, side: int, across: int) -> bytes:
    sheet = make_grid(samples.view(len(samples), -1, side, side), nrow=across).clamp(0, 1)
    return encode_image(displayable(sheet.permute(1, 2, 0).numpy()))
