"""A hidden rule as a task of the in-context study."""

from dataclasses import dataclass
from typing import Self

import gymnasium as gym
import numpy as np

from unseen.config.custom import is_agent
from unseen.envs.sticky import StickyActions
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.env import RuleEnv
from unseen.extras.rules.expert import RuleExpert
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.task import Advisor, Straying


@dataclass(frozen=True)
class RuleTask(MiniHackTask):
    sources: tuple[str, ...] = ()  # Of a user's kind and layout, so that a run's key covers their files.

    planner_name = "planner that is told the rule"

    @classmethod
    def of(cls, rule: Rule) -> Self:
        return cls(rule.task, sources=tuple(filter(is_agent, (rule.kind, rule.layout))))

    def check(self) -> None:
        Rule.of(self.name, self.sources)

    def make(self, sticky: float) -> gym.Env:
        return StickyActions(RuleEnv(self.name, self.sources), sticky)

    def planner(self, env: gym.Env, seed: int) -> Advisor:
        return RuleExpert(env.get_wrapper_attr("rule"))

    def straying_planner(self, env: gym.Env, seed: int, rng: np.random.Generator) -> Advisor:
        return Straying(self.advisor(env, seed, rng), self.moves, rng)
