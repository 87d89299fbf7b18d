"""The training loop. It runs in rounds, after any of which it can stop and resume exactly."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from ..errors import TrainingError
from .objectives import Autoencoder

_ROUND_STEPS = 100
_WARM_UP = 0.1  # of all steps


class Trainer:
    def __init__(self, objective: Autoencoder, pool: Tensor) -> None:
        self.objective, self.pool, self.settings = (
            objective.to(pool.device),
            pool,
            objective.settings,
        )
        self.step = 0
        self.losses: list[dict[str, float]] = []  # each player's mean in each round
        betas = (0.5, 0.999) if "dx" in objective.players() else (0.9, 0.98)
        self._optimisers = {
            name: torch.optim.Adam(
                torch.nn.ModuleList(modules).parameters(), betas=betas, fused=True
            )
            for name, modules in objective.players().items()
        }

    def state(self) -> dict[str, Any]:
        on_cuda = self.pool.is_cuda
        return {
            "step": self.step,
            "losses": self.losses,
            "networks": self.objective.state_dict(),
            "optimisers": {name: each.state_dict() for name, each in self._optimisers.items()},
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state() if on_cuda else None,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step, self.losses = state["step"], state["losses"]
        self.objective.load_state_dict(state["networks"])
        for name, optimiser in self._optimisers.items():
            optimiser.load_state_dict(state["optimisers"][name])
        torch.set_rng_state(state["random"])
        if self.pool.is_cuda and state["cuda_random"] is not None:
            torch.cuda.set_rng_state(state["cuda_random"])

    def rounds(self, title: str) -> Iterator[int]:
        """Train to the end, and yield the steps that are left after each round."""
        steps = self.settings.schedule.steps
        with tqdm(desc=title, total=steps, initial=self.step, disable=None) as bar:
            while self.step < steps:
                self.run_round(bar)
                yield steps - self.step

    def run_round(self, bar: "tqdm[Any]") -> None:
        batches = self._draw(min(_ROUND_STEPS, self.settings.schedule.steps - self.step))
        totals: dict[str, Tensor] = defaultdict(lambda: self.pool.new_zeros(()))
        self.objective.train()
        for batch in batches:
            for player, loss in self.objective.updates(self.pool[batch]):
                self._descend(player, loss)
                totals[player] += loss.detach()
            self.step += 1
            bar.update()
        self.losses.append({name: total.item() / len(batches) for name, total in totals.items()})
        bar.set_postfix(self.losses[-1])
        self._check_divergence()

    def _descend(self, player: str, loss: Tensor) -> None:
        optimiser = self._optimisers[player]
        group = optimiser.param_groups[0]
        group["lr"] = self._learning_rate()
        optimiser.zero_grad()
        torch.autograd.backward(loss, inputs=group["params"])
        optimiser.step()

    def _learning_rate(self) -> float:
        if not self.settings.schedule.anneal:
            return self.settings.schedule.learning_rate
        done = (self.step + 0.5) / self.settings.schedule.steps
        falling = (1 + math.cos(math.pi * done)) / 2
        return self.settings.schedule.learning_rate * min(done / _WARM_UP, 1) * falling

    @torch.no_grad()
    def errors(self, indices: Tensor) -> Tensor:
        """The mean squared residual of these samples of the pool."""
        networks = self.objective.eval()
        parts = (self.pool[part] for part in torch.split(indices, 1024))
        residuals = (x - networks.decoder(networks.encoder(x)) for x in parts)
        return torch.cat([residual.square().mean(dim=1) for residual in residuals])

    def _draw(self, steps: int) -> Tensor:
        """(steps, batch) indices. With `focus`, rare samples get their turn more often."""
        count = steps * self.settings.schedule.batch
        passes = [torch.randperm(len(self.pool)) for _ in range(math.ceil(count / len(self.pool)))]
        drawn = torch.cat(passes)[:count].to(self.pool.device)
        if self.settings.schedule.focus and self.step:
            drawn = drawn[: count // 2]
            chances = self.errors(drawn).nan_to_num(1, 1) ** self.settings.schedule.focus + 1e-12
            drawn = drawn[torch.multinomial(chances, count, replacement=True)]
        return drawn.view(steps, -1)

    def _check_divergence(self) -> None:
        # Samples have about unit variance, so even an untrained network's error is about 1.
        limit = 1000 * (self.settings.networks.reconstruction_weight + 1)
        if not all(loss < limit for loss in self.losses[-1].values()):
            raise TrainingError(
                f"the loss diverged by step {self.step} ({self.losses[-1]}): "
                f"use a --learning-rate below {self.settings.schedule.learning_rate}"
            )
