"""Experts for Procgen: a planner, in saved states of the simulator that no agent sees, or the paper's PPO agents."""

from dataclasses import dataclass
from typing import Protocol

import gymnasium as gym
import numpy as np

from unseen.in_context.procgen.expert.planner import Planner


class Advisor(Protocol):
    @property
    def gave_up(self) -> bool: ...

    def act(self, frame: np.ndarray) -> int: ...


@dataclass(frozen=True)
class ExpertSpec:
    """The planner, unless it names a trained agent."""

    folder: str = ""
    key: str = ""  # Of that agent's training.

    def advisor(self, env: gym.Env, random: np.random.Generator) -> Advisor:
        """For the episode that `env` is about to play."""
        if not self.folder:
            return Planner(env.get_wrapper_attr("engine"))
        from unseen.in_context.learned.experts import Learned  # It needs torch.

        return Learned(self, random)


PLANNER = ExpertSpec()
