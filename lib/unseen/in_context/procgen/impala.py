"""The paper's Procgen expert: PPO, with the network of IMPALA (Espeholt et al. 2018)."""

from dataclasses import dataclass

from torch import Tensor, nn

from unseen.envs.procgen.games import ACTIONS, FRAME
from unseen.in_context.ppo import ActorCritic, ExpertRun
from unseen.in_context.settings import Ppo

_WIDTH = 256  # Of the last layer.


@dataclass(frozen=True)
class ImpalaRun(ExpertRun):
    settings: Ppo

    name = "PPO"

    def network(self) -> ActorCritic:
        channels = self.settings.channels
        layers: list[nn.Module] = []
        for before, width in zip((FRAME[2], *channels), channels, strict=False):
            layers += [nn.Conv2d(before, width, 3, padding=1), nn.MaxPool2d(3, 2, 1)]
            for _ in range(2):
                first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
                layers.append(_Residual(nn.ReLU(), first, nn.ReLU(), second))
        size = channels[-1] * (FRAME[0] >> len(channels)) ** 2
        return ActorCritic(
            _Frames(*layers, nn.ReLU(), nn.Flatten(), nn.Linear(size, _WIDTH), nn.ReLU()), _WIDTH, ACTIONS
        )


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _Frames(nn.Sequential):
    def forward(self, frames: Tensor) -> Tensor:
        return super().forward(frames.unflatten(1, FRAME).permute(0, 3, 1, 2) / 255)
