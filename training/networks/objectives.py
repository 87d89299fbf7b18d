"""What training minimises. Each objective yields its updates in turn, and the loop takes them."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..settings import Settings
from .architectures import Architecture, perceptron

Update = tuple[str, Tensor]  # the name of a player, and the loss that it descends

_CRITIC_WIDTH = 128


def as_real(logits: Tensor) -> Tensor:
    """−log D."""
    return F.softplus(-logits).mean()


def as_fake(logits: Tensor) -> Tensor:
    """−log (1 − D)."""
    return F.softplus(logits).mean()


class Autoencoder(nn.Module):
    """`ae`: reconstruction alone."""

    def __init__(self, architecture: Architecture, settings: Settings, example: Tensor) -> None:
        super().__init__()
        self.architecture, self.settings = architecture, settings
        self.encoder = architecture.encoder(settings.networks.latent_size)
        self.decoder = architecture.decoder(settings.networks.latent_size)

    def players(self) -> dict[str, list[nn.Module]]:
        """The modules that each kind of update changes."""
        return {"autoencoder": [self.encoder, self.decoder]}

    def updates(self, x: Tensor) -> Iterator[Update]:
        yield "autoencoder", self.error(self.decoder(self.encoder(self.noisy(x))), x)

    def noisy(self, x: Tensor) -> Tensor:
        """Denoising teaches the encoder to project onto the manifold from afar."""
        return (
            x + self.settings.networks.noise * torch.randn_like(x)
            if self.settings.networks.noise
            else x
        )

    def error(self, output: Tensor, x: Tensor) -> Tensor:
        loss = self.architecture.reconstruction_loss(output, x)
        return self.settings.networks.reconstruction_weight * loss


class LatentAdversarial(Autoencoder):
    """`p-aae`: a discriminator Dz pulls the latents to N(0, 1) (Eq. 8)."""

    def __init__(self, architecture: Architecture, settings: Settings, example: Tensor) -> None:
        super().__init__(architecture, settings, example)

        self.dz = perceptron(settings.networks.latent_size, _CRITIC_WIDTH, _CRITIC_WIDTH, 1)

    def players(self) -> dict[str, list[nn.Module]]:
        return super().players() | {"dz": [self.dz]}

    def updates(self, x: Tensor) -> Iterator[Update]:
        z = self.encoder(self.noisy(x))
        yield "dz", 2 * (as_real(self.dz(torch.randn_like(z))) + as_fake(self.dz(z.detach())))
        yield "autoencoder", self.error(self.decoder(z), x) + as_real(self.dz(z))


class Adversarial(LatentAdversarial):
    """`aae`: the paper's four alternating updates (Section 4.3), with Dx as well (Eq. 9)."""

    def __init__(self, architecture: Architecture, settings: Settings, example: Tensor) -> None:
        super().__init__(architecture, settings, example)
        self.dx = architecture.encoder(1)

    def players(self) -> dict[str, list[nn.Module]]:
        return super().players() | {"dx": [self.dx], "generator": [self.decoder]}

    def updates(self, x: Tensor) -> Iterator[Update]:
        fake = self.decoder(
            torch.randn(len(x), self.settings.networks.latent_size, device=x.device)
        )
        yield "dx", as_real(self.dx(x)) + as_fake(self.dx(fake.detach()))
        yield "generator", as_real(self.dx(fake))
        yield from super().updates(x)


class Variational(Autoencoder):
    """`p-vae`. The encoder gives the posterior's mean; its variance is needed in training only."""

    def __init__(self, architecture: Architecture, settings: Settings, example: Tensor) -> None:
        super().__init__(architecture, settings, example)
        self.log_variance = architecture.encoder(settings.networks.latent_size)[-1]

    def players(self) -> dict[str, list[nn.Module]]:
        return {"autoencoder": list(self.children())}

    def posterior(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """A draw of z, and the KL term ½ Σ (μ² + σ² − log σ² − 1) for each sample."""
        mean, log_variance = self.encoder[-1](hidden), self.log_variance(hidden)
        divergence = 0.5 * (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1)
        return mean + (log_variance / 2).exp() * torch.randn_like(mean), divergence

    def evidence_loss(self, output: Tensor, x: Tensor, divergence: Tensor) -> Tensor:
        """The negative evidence bound, for each of a sample's m values."""
        return self.error(output, x) + divergence.mean() / x.shape[1]

    def updates(self, x: Tensor) -> Iterator[Update]:
        z, divergence = self.posterior(self.encoder[:-1](self.noisy(x)))
        yield "autoencoder", self.evidence_loss(self.decoder(z), x, divergence)


class PairCritic(nn.Module):
    """Tells true pairs from shuffled ones. Its loss is minus a Jensen-Shannon estimate of MI."""

    def __init__(self, a: Tensor, b: Tensor) -> None:
        super().__init__()
        self.a = nn.Linear(a[0].numel(), _CRITIC_WIDTH)
        self.b = nn.Linear(b[0].numel(), _CRITIC_WIDTH)
        self.head = nn.Sequential(nn.SiLU(), perceptron(_CRITIC_WIDTH, _CRITIC_WIDTH, 1))

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        a, b = self.a(a.flatten(1)), self.b(b.flatten(1))
        # The batch is in random order, so a roll is a shuffle with no true pair left in it.
        return as_real(self.head(a + b)) + as_fake(self.head(a + b.roll(1, 0)))


class MutualInformation(Variational):
    """`cvae-mmi` (Eq. 24 of Yu, Kavitha and Kurita), with a reconstruction term added."""

    def __init__(self, architecture: Architecture, settings: Settings, example: Tensor) -> None:
        super().__init__(architecture, settings, example)
        self._first = _weighted_layers(self.encoder)[0] + 1
        self._last = _weighted_layers(self.decoder)[-1]
        with torch.no_grad():
            pairs = self.eval()._pass(example)[0]
        self.weights = {name: weight for name, weight in settings.networks.information if weight}
        self.critics = nn.ModuleDict({name: PairCritic(*pairs[name]) for name in self.weights})

    def _pass(self, x: Tensor) -> tuple[dict[str, tuple[Tensor, Tensor]], Tensor]:
        first = self.encoder[: self._first](self.noisy(x))
        z, divergence = self.posterior(self.encoder[self._first : -1](first))
        last = self.decoder[: self._last](z)
        output = self.decoder[self._last :](last)
        pairs = {"latent": (x, z), "output": (x, output), "hidden": (first, last)}
        return pairs, self.evidence_loss(output, x, divergence)

    def updates(self, x: Tensor) -> Iterator[Update]:
        pairs, loss = self._pass(x)
        for name, critic in self.critics.items():
            loss = loss + self.weights[name] * critic(*pairs[name])
        yield "autoencoder", loss


def _weighted_layers(network: nn.Sequential) -> list[int]:
    kinds = nn.Linear, nn.Conv2d, nn.ConvTranspose2d
    return [index for index, layer in enumerate(network) if isinstance(layer, kinds)]


OBJECTIVES: dict[str, type[Autoencoder]] = {
    "aae": Adversarial,
    "p-aae": LatentAdversarial,
    "p-vae": Variational,
    "ae": Autoencoder,
    "cvae-mmi": MutualInformation,
}
