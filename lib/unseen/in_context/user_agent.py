"""A user's class or function, as an agent or as a demonstrator. docs/extending.md says what it is given."""

import functools
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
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

    source: str | Callable[..., Any]  # FILE.py:CLASS, or the class. An expert may also be a function, in either form.

    cost = 8.0

    @property
    def name(self) -> str:
        return self.source.rpartition(":")[2] if isinstance(self.source, str) else _name_of(self.source)

    @property
    def payload(self) -> object:
        return self.source if isinstance(self.source, str | type) else self.name

    def load(self, or_function: bool = False) -> Any:
        return _load(self.source, digest(self.source), or_function) if isinstance(self.source, str) else self.source

    def agent(self) -> Agent:
        made = self.load()
        return EpisodeAgent(lambda context: _Instance(made, context).act)

    def advisor(self, task: Task, env: gym.Env, rng: np.random.Generator) -> Advisor:
        made, context = self.load(or_function=True), Context(task, (), rng, env)
        return _Instance(made, context) if isinstance(made, type) else _Function(made, context)


@dataclass(frozen=True)
class AgentExpert:
    """A script or a trained model as an `Expert`. It is shown no demonstration."""

    name: str
    agent: Agent = field(compare=False)

    def advisor(self, task: Task, env: gym.Env, rng: np.random.Generator) -> Advisor:
        self.agent.start([context := Context(task, (), rng, env)])
        return _Function(lambda observation, env: self.agent.act({0: observation}, {})[0], context)


@functools.lru_cache(maxsize=8)
def _load(source: str, content: str, or_function: bool) -> Any:
    return load_class(source, "act", or_function)


class _Function(Advisor):
    """It gets the environment's own observation, and may look into the environment."""

    def __init__(self, function: Callable[[Any, gym.Env], int], context: Context) -> None:
        self._name, self._function, self._context = _name_of(function), function, context
        if not _takes(function, 2):
            raise UnseenError(f"{self._name} should take two arguments: an observation, and the environment.")

    def act(self, observation: Any) -> int:
        with forbid_exit(self._name):
            return _checked(self._name, self._function(observation, self._context.env), self._context.actions)


class _Instance(Advisor):
    """For one episode, with its own copy of the demonstrations. It may take any of the task's actions."""

    def __init__(self, made: type, context: Context) -> None:
        self._name, self._context = made.__name__, context
        shown = [
            {name: values.copy() for name, values in episode.steps.items() if name not in _HIDDEN}
            for episode in context.demonstrations
        ]
        if not (takes_both := _takes(made, 2)) and not _takes(made, 0):
            raise UnseenError(f"{self._name}.__init__ should take `demonstrations` and `rng`, or no argument.")
        with forbid_exit(self._name):
            self._player = made(shown, context.rng) if takes_both else made()

    def act(self, observation: Any) -> int:
        with forbid_exit(name := f"{self._name}.act"):
            return _checked(name, self._player.act(self._context.task.state(observation)), self._context.actions)


def _name_of(given: Callable[..., Any]) -> str:
    return getattr(given, "__name__", type(given).__name__)


def _takes(given: Callable[..., Any], arguments: int) -> bool:
    try:
        inspect.signature(given).bind(*range(arguments))
    except TypeError:
        return False
    return True


def _checked(who: str, action: Any, count: int) -> int:
    try:
        if 0 <= operator.index(action) < count:
            return int(action)
    except TypeError:
        pass
    raise UnseenError(f"{who} should return a whole number from 0 to {count - 1}, not {action!r}.")
