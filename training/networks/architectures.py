"""Encoders, decoders and discriminators. All take and give flat samples: (P, m) and (P, n)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

from torch import Tensor, nn
from torch.nn import functional as F

_SLOPE = 0.2
_SMALLEST_SIDE = 4


class Architecture(Protocol):
    def encoder(self, outputs: int) -> nn.Sequential:
        """From samples to `outputs` numbers. With one output it is the discriminator Dx."""

    def decoder(self, latent_size: int) -> nn.Sequential: ...

    def reconstruction_loss(self, output: Tensor, target: Tensor) -> Tensor:
        """The mean over all values (Eq. 10)."""


def perceptron(*sizes: int) -> nn.Sequential:
    """SiLU keeps the decoder smooth, as the linearisation of Eq. 2 assumes."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.SiLU())]
    return nn.Sequential(*layers[:-1])


@dataclass(frozen=True)
class Dense:
    sample_size: int
    width: int

    def encoder(self, outputs: int) -> nn.Sequential:
        return perceptron(self.sample_size, self.width, self.width, outputs)

    def decoder(self, latent_size: int) -> nn.Sequential:
        return perceptron(latent_size, self.width, self.width, self.sample_size)

    def reconstruction_loss(self, output: Tensor, target: Tensor) -> Tensor:
        return F.mse_loss(output, target)


@dataclass(frozen=True)
class Convolutional:
    """Figure 3, which has width 256 and side 32. Each doubling of the side adds one stage."""

    side: int
    channels: int
    width: int

    @property
    def _inner_stages(self) -> int:
        """All but the one that touches the image."""
        return (self.side // _SMALLEST_SIDE).bit_length() - 2

    @property
    def widest_map(self) -> int:
        """The values in the decoder's last hidden layer."""
        return self.width // 2 * (self.side // 2) ** 2

    def encoder(self, outputs: int) -> nn.Sequential:
        widths = [self.width // 4] + [self.width] * self._inner_stages
        layers: list[nn.Module] = [
            nn.Unflatten(1, (self.channels, self.side, self.side)),
            nn.Conv2d(self.channels, widths[0], 4, 2, 1),
            nn.LeakyReLU(_SLOPE),
        ]
        for inputs, width in pairwise(widths):
            layers += [
                nn.Conv2d(inputs, width, 4, 2, 1),
                nn.BatchNorm2d(width),
                nn.LeakyReLU(_SLOPE),
            ]
        return nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(self.width * _SMALLEST_SIDE**2, outputs)
        )

    def decoder(self, latent_size: int) -> nn.Sequential:
        widths = [self.width] * self._inner_stages + [self.width // 2]
        layers: list[nn.Module] = [
            nn.Linear(latent_size, self.width * _SMALLEST_SIDE**2),
            nn.Unflatten(1, (self.width, _SMALLEST_SIDE, _SMALLEST_SIDE)),
            nn.BatchNorm2d(self.width),
            nn.ReLU(),
        ]
        for inputs, width in pairwise(widths):
            layers += [nn.ConvTranspose2d(inputs, width, 4, 2, 1), nn.BatchNorm2d(width), nn.ReLU()]
        last = nn.ConvTranspose2d(widths[-1], self.channels, 4, 2, 1)
        return nn.Sequential(*layers, last, nn.Sigmoid(), nn.Flatten())

    def reconstruction_loss(self, output: Tensor, target: Tensor) -> Tensor:
        # Written out: torch's own version raises on NaN before the loop can name the cause.
        log_on, log_off = (output + 1e-7).log(), (1 - output + 1e-7).log()
        return -(target * log_on + (1 - target) * log_off).mean()
