"""What an agent is, and the baselines that play any task with no training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from unseen.errors import UnseenError
from unseen.in_context.episodes import Episode
from unseen.in_context.task import Task


class ContextError(UnseenError):
    """The demonstrations do not fit in an agent's context."""


@dataclass(frozen=True)
class Context:
    """All that an agent is given before an episode."""

    task: Task
    demonstrations: Sequence[Episode]
    rng: np.random.Generator
    env: gym.Env  # Just reset. Only the expert may look into it.

    @property
    def actions(self) -> int:
        assert isinstance(self.env.action_space, gym.spaces.Discrete)
        return int(self.env.action_space.n)


class Agent:
    """Plays a batch of episodes in step."""

    def most_at_once(self, shown_steps: int) -> int:
        """The size of its batches, after demonstrations of this length."""
        return 100

    def require_room(self, first: Sequence[Episode], shots: int) -> None:
        """Raise ContextError if a level's `first` demonstrations show that `shots` of them will not fit."""

    def start(self, contexts: Sequence[Context]) -> None:
        raise NotImplementedError

    def act(self, observations: Mapping[int, Any], rewards: Mapping[int, float]) -> list[int]:
        """An action for each episode still running. Keys are places in `contexts`, in rising order.

        `rewards` are those of the last step, so there are none at the first.
        """
        raise NotImplementedError


class Player(Protocol):
    """What a run's spec says of an agent."""

    @property
    def cost(self) -> float:
        """Of an episode, relative to a script's."""

    def agent(self) -> Agent: ...


Act = Callable[[Any], int]  # From an observation to an action, in one episode.


class EpisodeAgent(Agent):
    """It plays each episode on its own."""

    def __init__(self, start: Callable[[Context], Act]) -> None:
        self._start = start

    def most_at_once(self, shown_steps: int) -> int:
        return 5  # Few enough games to stay in the processor's cache, which doubles their speed.

    def start(self, contexts: Sequence[Context]) -> None:
        self._acts = list(map(self._start, contexts))

    def act(self, observations: Mapping[int, Any], rewards: Mapping[int, float]) -> list[int]:
        return [self._acts[place](observation) for place, observation in observations.items()]


@dataclass(frozen=True)
class Script:
    """A `Player` that needs no training."""

    start: Callable[[Context], Act]

    cost = 1.0

    def agent(self) -> Agent:
        return EpisodeAgent(self.start)


def random(context: Context) -> Act:
    return lambda observation: int(context.rng.integers(context.task.moves))


def expert(context: Context) -> Act:
    """With habits of its own, and not those of the level's demonstrations."""
    return context.task.advisor(context.env, int(context.rng.integers(2**31)), context.rng).act


def hashmap(context: Context) -> Act:
    """Repeats the latest action shown in the same state, and otherwise acts at random."""
    task, guess = context.task, random(context)
    shown = {task.identity(state): action for each in context.demonstrations for state, action in each.choices()}

    def act(observation: Any) -> int:
        action = shown.get(task.identity(task.state(observation)))
        return guess(observation) if action is None else action

    return act


def nearest(context: Context) -> Act:
    """Repeats the action of the nearest shown step.

    After a step that changed nothing it acts at random, or it would repeat that step for ever.
    """
    task, guess, before = context.task, random(context), b""
    if not context.demonstrations:
        return guess
    find = task.nearest(context.demonstrations)
    actions = np.concatenate([episode.steps["action"] for episode in context.demonstrations])

    def act(observation: Any) -> int:
        nonlocal before
        now = task.identity(state := task.state(observation))
        is_stuck, before = now == before, now
        return guess(observation) if is_stuck else int(actions[find(state)])

    return act


BASELINES = {start.__name__: Script(start) for start in (random, hashmap, nearest, expert)}
