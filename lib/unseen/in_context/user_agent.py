"""A user's class at play, as an agent or as a demonstrator. docs/extending.md says what it is given."""

import functools
import operator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from unseen.config.custom import digest, load_class
from unseen.errors import UnseenError, forbid_exit
from unseen.in_context.agents import Agent, Context, EpisodeAgent
from unseen.in_context.task import Advisor, Task

_HIDDEN = ("executed", "label")  # No player knows these fields of a demonstration.


@dataclass(frozen=True)
class UserAgent:
    """It is both a `Player` and an `Expert`."""

    source: str | type  # FILE.py:CLASS, or the class.

    cost = 8.0

    @property
    def name(self) -> str:
        return self.source.rpartition(":")[2] if isinstance(self.source, str) else self.source.__name__

    def load(self) -> type:
        return _load(self.source, digest(self.source)) if isinstance(self.source, str) else self.source

    def agent(self) -> Agent:
        made = self.load()
        return EpisodeAgent(lambda context: _Instance(made, context).act)

    def advisor(self, task: Task, env: gym.Env, rng: np.random.Generator) -> Advisor:
        return _Instance(self.load(), Context(task, (), rng, env))


@functools.lru_cache(maxsize=8)
def _load(source: str, content: str) -> type:
    return load_class(source, "act")


class _Instance(Advisor):
    """For one episode, with its own copy of the demonstrations. It may take any of the task's actions."""

    def __init__(self, made: type, context: Context) -> None:
        self._name, self._context = made.__name__, context
        shown = [
            {name: values.copy() for name, values in episode.steps.items() if name not in _HIDDEN}
            for episode in context.demonstrations
        ]
        with forbid_exit(self._name):
            self._player = made(shown, context.rng)

    def act(self, observation: Any) -> int:
        with forbid_exit(f"{self._name}.act"):
            action = self._player.act(self._context.task.state(observation))
        count = self._context.actions
        try:
            if 0 <= operator.index(action) < count:
                return int(action)
        except TypeError:
            pass
        raise UnseenError(f"{self._name}.act should return a whole number from 0 to {count - 1}, not {action!r}.")
