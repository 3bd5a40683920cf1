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
        width = self.settings.width
        body = nn.Sequential(PackedEncoder(self.settings.glyph_width, width), nn.Linear(width, width), nn.ReLU())
        return ActorCritic(body, width, len(MOVES))

    def novelty(self) -> Novelty:
        return EllipticalBonus(self.settings, device())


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
        inverses = torch.where(starts[:, None, None], self._empty, self._inverses)
        turned = (inverses @ features[..., None])[..., 0]
        distances = (turned * features).sum(1)
        self._inverses = inverses - turned[..., None] * turned[:, None] / (1 + distances[:, None, None])
        return distances


class EllipticalBonus(Novelty):
    """Its features learn to name the action between two states, and so keep only what the player can change."""

    def __init__(self, settings: E3b, device: torch.device) -> None:
        super().__init__()
        width, self._weight = settings.width, settings.bonus
        self.features = PackedEncoder(settings.glyph_width, width)
        self.inverse = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, len(MOVES)))
        self._ellipses = Ellipses(settings.games, width, settings.ridge, device)
        self._most = 1 / settings.ridge

    def bonus(self, seen: Tensor, starts: Tensor) -> Tensor:
        """Features have length 1, so a state like none before earns the whole weight. A first state earns nothing."""
        distances = self._ellipses.add(functional.normalize(self.features(seen)), starts)
        return self._weight * distances / self._most * ~starts

    def loss(self, seen: Tensor, after: Tensor, actions: Tensor, going: Tensor) -> Tensor:
        guessed = self.inverse(torch.cat([self.features(seen), self.features(after)], dim=1))
        return (functional.cross_entropy(guessed, actions, reduction="none") * going).mean()
