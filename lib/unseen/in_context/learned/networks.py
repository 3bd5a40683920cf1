"""The experts' networks. Each maps a batch of observations, as one array, to logits and values."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from unseen.envs.minihack_env import Observation
from unseen.envs.procgen.games import ACTIONS, FRAME
from unseen.in_context.episodes import CROP, MESSAGE, MOVES, STATE, state_of
from unseen.in_context.models.glyphs import StateEncoder

_WIDTH = 256


class ActorCritic(nn.Module):
    def __init__(self, body: nn.Module, width: int, actions: int) -> None:
        super().__init__()
        self.body, self.policy, self.value = body, nn.Linear(width, actions), nn.Linear(width, 1)
        nn.init.orthogonal_(self.policy.weight, 0.01)

    def forward(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        x = self.body(seen)
        return self.policy(x), self.value(x)[:, 0]


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _Frames(nn.Sequential):
    def forward(self, frames: Tensor) -> Tensor:
        return super().forward(frames.permute(0, 3, 1, 2) / 255)


class PackedEncoder(nn.Module):
    """The NetHack embedding network, on rows from `packed`."""

    def __init__(self, glyph_width: int, width: int) -> None:
        super().__init__()
        self.encoder = StateEncoder(glyph_width, width)

    def forward(self, rows: Tensor) -> Tensor:
        glyphs, status, message = rows.split([CROP**2, *STATE["status"][1], MESSAGE], dim=1)
        return self.encoder(glyphs.unflatten(1, (CROP, CROP)), status, message.byte())


def packed(observation: Observation) -> np.ndarray:
    """What a model reads of a step, as one array."""
    state = state_of(observation)
    return state["frame"] if "frame" in state else np.concatenate([state[name].ravel() for name in STATE])


def impala(channels: Sequence[int]) -> ActorCritic:
    """Espeholt et al. (2018), for pixels."""
    layers: list[nn.Module] = []
    for before, width in zip((FRAME[2], *channels), channels, strict=False):
        layers += [nn.Conv2d(before, width, 3, padding=1), nn.MaxPool2d(3, 2, 1)]
        for _ in range(2):
            first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
            layers.append(_Residual(nn.ReLU(), first, nn.ReLU(), second))
    size = channels[-1] * (FRAME[0] >> len(channels)) ** 2
    return ActorCritic(_Frames(*layers, nn.ReLU(), nn.Flatten(), nn.Linear(size, _WIDTH), nn.ReLU()), _WIDTH, ACTIONS)


def dungeon(glyph_width: int, width: int) -> ActorCritic:
    body = nn.Sequential(PackedEncoder(glyph_width, width), nn.Linear(width, width), nn.ReLU())
    return ActorCritic(body, width, len(MOVES))
