"""A Gymnasium environment as a task of in-context learning."""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from unseen.envs.gymnasium_env import count_actions, make_registered
from unseen.envs.sticky import StickyActions
from unseen.errors import UnseenError
from unseen.in_context.episodes import PAD, Episode, Fields, State
from unseen.in_context.gymnasium.spaces import Keys, Part, leaves, name_of, part_of
from unseen.in_context.task import Advisor, Task

_STEP_LIMIT = 10_000  # Of an environment that is registered with none, which a lost agent might never leave.
_PROBED_STEPS = 1000


class _Survey(NamedTuple):
    parts: dict[Keys, Part]
    unread: list[str]
    actions: int
    reports_success: bool

    @classmethod
    def of(cls, task: str, observations: gym.Space, actions: gym.Space, reports_success: bool = False) -> Self:
        parts, unread = dict[Keys, Part](), []
        for keys, space in leaves(observations):
            if part := part_of(name_of(keys), space):
                parts[keys] = part
            else:
                unread.append(f"`{name_of(keys)}` ({type(space).__name__})")
        return cls(parts, unread, count_actions(task, actions), reports_success)


@dataclass(frozen=True, eq=False)
class GymnasiumTask(Task):
    """`name` is an id that `gymnasium.make` takes. It has no planner, so a user brings the expert."""

    largest_level = 2**64 - 1  # Minari's collector draws seeds of 64 bits.

    # An id can be registered anew, so nothing that is remembered for one task may serve another of its name.
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other

    @functools.cached_property
    def _survey(self) -> _Survey:
        """It plays one episode, since some environments report success only at the end."""
        with make_registered(self.name) as env:
            env.reset(seed=0)
            for _ in range(_PROBED_STEPS):
                if any(env.step(0)[2:4]) or env.reported is not None:
                    break
            return _Survey.of(self.name, env.observation_space, env.action_space, env.reported is not None)

    @property
    def fields(self) -> Fields:
        return {part.name: (part.dtype, part.shape) for part in self._survey.parts.values()}

    @property
    def moves(self) -> int:
        return self._survey.actions

    @property
    def spaces(self) -> dict[str, Any]:
        return {"parts": list(map(asdict, self._survey.parts.values())), "actions": self.moves}

    def check(self) -> None:
        if not 2 <= self.moves <= PAD:
            raise UnseenError(f"{self.name} has {self.moves} actions, and a task needs from 2 to {PAD}.")
        unread = f"{' and '.join(self._survey.unread)} of {self.name} cannot be read"
        if not self.fields:
            raise UnseenError(f"{unread}. A state needs a Box, Discrete, MultiDiscrete or MultiBinary space.")
        if len(self.fields) < len(self._survey.parts):
            names = sorted(part.name for part in self._survey.parts.values())
            raise UnseenError(f"two fields of {self.name} would have one name, among {', '.join(names)}. Rename one.")
        if self._survey.unread:
            print(f"unseen: note: {unread}, so states leave that out.", file=sys.stderr)

    def make(self, sticky: float) -> gym.Env:
        env: gym.Env = make_registered(self.name)
        if not (env.spec and env.spec.max_episode_steps):
            env = gym.wrappers.TimeLimit(env, _STEP_LIMIT)
        return StickyActions(env, sticky)

    def state(self, observation: Any) -> State:
        """Each array is a copy, since an environment may write its next observation into the same one."""
        state = {}
        for keys, part in self._survey.parts.items():
            state[part.name] = values = np.array(functools.reduce(operator.getitem, keys, observation), part.dtype)
            if values.shape != part.shape:
                raise UnseenError(
                    f"`{part.name}` of {self.name} has the shape {values.shape}, and its space says {part.shape}."
                )
        return state

    def planner(self, env: gym.Env, seed: int) -> Advisor:
        raise self._no_expert()

    def require_expert(self) -> None:
        if self.expert is None:
            raise self._no_expert()

    def is_worth_keeping(self, episode: Episode) -> bool:
        """With only a return, the one sure sign of failure is that nothing was earned or lost."""
        return episode.success or (not self._survey.reports_success and bool(episode.steps["reward"].any()))

    def nearest(self, shown: Sequence[Episode]) -> Callable[[State], int]:
        """A symbol that differs counts 1. Numbers and pixels count by their squared difference, in units of spread."""
        known = []
        for part in self._survey.parts.values():
            rows = np.concatenate([each.steps[part.name].reshape(len(each), -1) for each in shown])
            spread = rows.std(axis=0 if part.kind == "numbers" else None, dtype=np.float32)
            known.append((part, rows, np.where(spread > 0, spread, np.float32(1))))

        def distances(part: Part, rows: np.ndarray, spread: np.ndarray, values: np.ndarray) -> np.ndarray:
            if part.kind == "symbols":
                return (rows != values).sum(axis=1)
            return np.square(np.subtract(rows, values, dtype=np.float32) / spread).sum(axis=1)

        def find(state: State) -> int:
            total = np.sum([distances(*each, state[each[0].name].ravel()) for each in known], axis=0)
            return len(total) - 1 - int(total[::-1].argmin())

        return find

    def _no_expert(self) -> UnseenError:
        return UnseenError(
            f"{self.name} has no expert of its own. Give `expert`, as an agent or a function (observation, env) -> "
            "action. `evaluate` can also take its demonstrations from a `dataset`, or play with 0 shots."
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedTask(GymnasiumTask):
    """One that is known only by a dataset's spaces, which is enough to train. It may have had wrappers or arguments."""

    observations: gym.Space
    actions: gym.Space

    is_playable = False

    @functools.cached_property
    def _survey(self) -> _Survey:
        return _Survey.of(self.name, self.observations, self.actions)
