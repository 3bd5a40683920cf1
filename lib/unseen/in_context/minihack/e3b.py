"""The paper's MiniHack expert, E3B (Henaff et al. 2022).

Its bonus is how far a state lies outside the ellipse around the earlier states of its episode.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from unseen.in_context.minihack.encoders import NetHackEncoder
from unseen.in_context.minihack.states import CROP, FIELDS, MESSAGE, MOVES
from unseen.in_context.ppo import ActorCritic, ExpertRun, Novelty
from unseen.in_context.settings import E3b
from unseen.pipeline.devices import device


@dataclass(frozen=True)
class E3bRun(ExpertRun):
    settings: E3b

    name = "E3B"

    def network(self) -> ActorCritic:
        return ActorCritic(_embedding(self.settings), self.settings.width, len(MOVES), self.settings.lstm)

    def novelty(self) -> Novelty | None:
        """With no bonus it is plain PPO."""
        return EllipticalBonus(self.settings, device()) if self.settings.bonus else None


def _embedding(settings: E3b) -> nn.Module:
    width = settings.width
    return nn.Sequential(PackedEncoder(settings.glyph_width, width), nn.Linear(width, width), nn.ReLU())


class PackedEncoder(nn.Module):
    """The NetHack embedding network, on rows from `packed`."""

    def __init__(self, glyph_width: int, width: int) -> None:
        super().__init__()
        self.encoder = NetHackEncoder(glyph_width, width)

    def forward(self, rows: Tensor) -> Tensor:
        glyphs, status, message = rows.split([CROP**2, *FIELDS["status"][1], MESSAGE], dim=1)
        return self.encoder({"glyphs": glyphs.unflatten(1, (CROP, CROP)), "status": status, "message": message.byte()})


class Ellipses:
    """For each game, the inverse of `ridge` I + the sum of f fᵀ over its episode's features f."""

    def __init__(self, games: int, width: int, ridge: float, device: torch.device | None = None) -> None:
        self._empty = torch.eye(width, device=device) / ridge
        self._inverses = self._empty.repeat(games, 1, 1)

    def add(self, features: Tensor, starts: Tensor) -> Tensor:
        """fᵀ C⁻¹ f for each game, and then C takes f in, by Sherman and Morrison's formula. `starts` empty it first."""
        self._inverses[starts] = self._empty
        turned = (self._inverses * features[:, None]).sum(2)
        distances = (turned * features).sum(1)
        self._inverses.addcmul_(turned[..., None], turned[:, None] / (1 + distances[:, None, None]), value=-1)
        return distances


class EllipticalBonus(Novelty):
    """Its features learn to name the action between two states, and so keep only what the player can change."""

    moments: Tensor  # The count of all bonuses so far, their sum, and the sum of their squares.

    def __init__(self, settings: E3b, device: torch.device) -> None:
        super().__init__()
        width, self._weight = settings.width, settings.bonus
        self.features = _embedding(settings)
        self.inverse = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, len(MOVES)))
        self.register_buffer("moments", torch.zeros(3, dtype=torch.float64))
        self._ellipses = Ellipses(settings.games, width, settings.ridge, device)

    def with_bonus(self, rewards: Tensor, seen: Tensor, starts: Tensor) -> Tensor:
        """A bonus counts in running standard deviations, and the sum is clipped to ±1. A first state earns nothing."""
        bonuses = self._ellipses.add(self.features(seen), starts) * ~starts
        self.moments += torch.stack([torch.ones_like(bonuses), bonuses, bonuses.square()]).sum(1)
        _, mean, square = self.moments / self.moments[0]
        return (rewards + self._weight * bonuses / (square - mean.square()).clamp(min=1e-12).sqrt()).clamp(-1, 1)

    def loss(self, seen: Tensor, actions: Tensor, going: Tensor) -> Tensor:
        features = self.features(seen.flatten(0, 1)).unflatten(0, seen.shape[:2])
        guessed = self.inverse(torch.cat([features[:-1], features[1:]], dim=2)).flatten(0, 1)
        return (functional.cross_entropy(guessed, actions.flatten(), reduction="none") * going.flatten()).mean()
