"""All that the core knows of a game: its environment, what of an observation makes a state, and who demonstrates it."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import gymnasium as gym
import numpy as np

from unseen.in_context.episodes import Episode, Fields, State

_DETOUR_CHANCE, _LONGEST_DETOUR = 0.15, 3  # At each step; and in steps.


class Advisor:
    """An expert in one episode. It gets every observation, also when its advice is not followed."""

    gave_up = False

    def act(self, observation: Any) -> int:
        raise NotImplementedError

    def instead_of(self, advice: int) -> int:
        """The action that is played. It differs from the advice only on a detour."""
        return advice


class Straying(Advisor):
    """Any expert, which now and then takes a few random actions, and must find its way on from there."""

    def __init__(self, advisor: Advisor, moves: int, rng: np.random.Generator) -> None:
        self._advisor, self._moves, self._rng, self._left = advisor, moves, rng, 0

    def act(self, observation: Any) -> int:
        advice = self._advisor.act(observation)
        self.gave_up = self._advisor.gave_up
        return advice

    def instead_of(self, advice: int) -> int:
        if not self._left and self._rng.random() < _DETOUR_CHANCE:
            self._left = int(self._rng.integers(1, _LONGEST_DETOUR + 1))
        if not self._left:
            return advice
        self._left -= 1
        return int(self._rng.integers(self._moves))


class Expert(Protocol):
    """A demonstrator other than a task's own planner. It is part of a run's spec."""

    @property
    def name(self) -> str: ...

    def advisor(self, task: "Task", env: gym.Env, rng: np.random.Generator) -> Advisor: ...


@dataclass(frozen=True)
class Task:
    """A family of numbered levels. Each kind of game is a subclass."""

    name: str
    expert: Expert | None = None  # It demonstrates in place of the planner.
    step_limit: int | None = None  # Where a demonstration is cut.

    is_playable: ClassVar[bool] = True
    largest_level: ClassVar[int] = 2**63 - 1
    planner_name: ClassVar[str] = "planner"
    tries: ClassVar[int] = 20  # At a demonstration.
    shows_failures: ClassVar[bool] = (
        False  # Whether the last try is shown if all fail. Otherwise the level is unsolved.
    )

    @property
    def fields(self) -> Fields:
        """Of a state."""
        raise NotImplementedError

    @property
    def moves(self) -> int:
        """Random play chooses among the first so many actions."""
        raise NotImplementedError

    @property
    def spaces(self) -> dict[str, Any]:
        """What a dataset records of them, as JSON, if the game has no recipe of its own that knows them."""
        return {}

    def check(self) -> None:
        """Raise if there is no such task, and say which was probably meant."""
        raise NotImplementedError

    def make(self, sticky: float) -> gym.Env:
        """`reset(seed=level, options={"episode": k})` starts a level, with the k-th stream of sticky actions.

        A step's `info` has `success` and `executed_action`.
        """
        raise NotImplementedError

    def state(self, observation: Any) -> State:
        raise NotImplementedError

    def planner(self, env: gym.Env, seed: int) -> Advisor:
        """The task's own expert, for the episode that `env` has just started. `seed` decides its habits."""
        raise NotImplementedError

    def straying_planner(self, env: gym.Env, seed: int, rng: np.random.Generator) -> Advisor:
        """An expert that takes detours."""
        return Straying(self.advisor(env, seed, rng), self.moves, rng)

    def require_expert(self) -> None:
        """Say at once if no level can be demonstrated."""

    def advisor(self, env: gym.Env, seed: int, rng: np.random.Generator) -> Advisor:
        return self.expert.advisor(self, env, rng) if self.expert else self.planner(env, seed)

    def is_worth_keeping(self, episode: Episode) -> bool:
        return episode.success

    def new_levels(self, candidates: range) -> Iterable[int]:
        """Those that are not a training level under another number."""
        return candidates

    def shares_levels_with(self, other: "Task") -> bool:
        return self.name == other.name

    def layout(self, episode: Episode) -> bytes:
        """What tells levels apart: the successful episodes of one map agree on it."""
        return self.identity(next(episode.choices())[0])

    def identity(self, state: State) -> bytes:
        """Hashmap takes two states for the same if they agree on it."""
        return hashlib.sha1(b"".join(state[name].tobytes() for name in self.fields), usedforsecurity=False).digest()

    def nearest(self, shown: Sequence[Episode]) -> Callable[[State], int]:
        """Finds the shown step that is nearest to a state, counted over all the episodes. Of equals, the latest."""
        raise NotImplementedError


def spaces_of(tasks: Iterable[Task]) -> dict[str, Any]:
    """For a dataset's origin, so that a model can be built for it where its games are not installed."""
    spaces = {task.name: task.spaces for task in tasks if task.spaces}
    return {"spaces": spaces} if spaces else {}
