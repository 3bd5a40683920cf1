"""A hidden rule as a task of the in-context study."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from unseen.envs.sticky import StickyActions
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.env import RuleEnv
from unseen.extras.rules.expert import RuleExpert
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.task import Advisor, Straying


@dataclass(frozen=True)
class RuleTask(MiniHackTask):
    planner_name = "planner that is told the rule"

    def check(self) -> None:
        Rule.of(self.name)

    def make(self, sticky: float) -> gym.Env:
        return StickyActions(RuleEnv(self.name), sticky)

    def planner(self, env: gym.Env, seed: int) -> Advisor:
        return RuleExpert(self.name)

    def straying_planner(self, env: gym.Env, seed: int, rng: np.random.Generator) -> Advisor:
        return Straying(self.advisor(env, seed, rng), self.moves, rng)
