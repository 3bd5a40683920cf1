"""Any Gymnasium environment with discrete actions, with numbered levels and a success for each episode."""

import contextlib
import difflib
import importlib
from typing import Any, SupportsFloat

import gymnasium as gym

from unseen.errors import UnseenError, suggest

SUCCESS_KEYS = ("success", "is_success")  # Of `info`. The second is that of Gymnasium-Robotics and Stable-Baselines3.
_MINIGRID = ("minigrid-", "babyai-")  # How the ids start that our own dependency registers.


def is_gymnasium(task: str) -> bool:
    """Whether it is an id that Gymnasium knows, or nearly one, or has the form `module:id`. MiniHack's are ours."""
    ids = _ids()
    if task in ids or "minihack" in task.lower():
        return task in ids
    names = [*ids, *(gym.registry[each].name for each in ids)]
    return ":" in task or task.lower().startswith(_MINIGRID) or bool(difflib.get_close_matches(task, names, 1, 0.85))


def _ids() -> list[str]:
    return [name for name in gym.registry if not name.startswith("MiniHack-")]


class NumberedLevels(gym.Wrapper[Any, int, Any, int], gym.utils.RecordConstructorArgs):
    """A level is a reset's seed, and actions are numbered from 0.

    An episode is a success if its `info` says so. If that never does, it is one if its return reaches the
    environment's `reward_threshold`, or is positive where there is no threshold.
    """

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        assert isinstance(env.action_space, gym.spaces.Discrete)
        numbered: gym.Space[Any] = gym.spaces.Discrete(env.action_space.n)
        self.action_space, self._first_action = numbered, int(env.action_space.start)
        self._threshold = self.env.spec.reward_threshold if self.env.spec else None
        self._level, self._return = 0, 0.0
        self.reported: bool | None = None  # What this episode's `info` last said of its success.

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._level = int(self.np_random.integers(2**31)) if seed is None else int(seed)
        observation, info = self.env.reset(seed=self._level, options=options)
        self._return, self.reported = 0.0, None
        return observation, {**info, "level": self._level, "success": False}

    def step(self, action: int) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(int(action) + self._first_action)
        self._return += float(reward)
        self.reported = next((bool(info[key]) for key in SUCCESS_KEYS if key in info), self.reported)
        if self.reported is not None:
            success = self.reported
        elif self._threshold is None:
            success = self._return > 0
        else:  # An episode that is cut short has not yet paid all its costs, so it cannot meet a negative threshold.
            success = self._return >= self._threshold and (self._threshold > 0 or bool(terminated or truncated))
        return observation, reward, terminated, truncated, {**info, "level": self._level, "success": success}


def make_registered(task: str) -> NumberedLevels:
    if task.lower().startswith(_MINIGRID):
        importlib.import_module("minigrid")
    try:
        env = gym.make(task)
    except gym.error.UnregisteredEnv:
        raise UnseenError(
            f"unknown task '{task}' of Gymnasium. {suggest(task.rpartition(':')[2], _ids())} "
            "If a module registers it, name that too, as in my_module:MyTask-v0."
        ) from None
    except (gym.error.Error, ImportError) as error:
        raise UnseenError(f"Gymnasium cannot make {task}: {error}") from error
    with contextlib.ExitStack() as refused:
        refused.callback(env.close)
        count_actions(task, env.action_space)
        refused.pop_all()
    return NumberedLevels(env)


def count_actions(task: str, actions: gym.Space) -> int:
    if not isinstance(actions, gym.spaces.Discrete):
        raise UnseenError(
            f"{task} has {'continuous' if isinstance(actions, gym.spaces.Box) else 'compound'} actions, {actions}, and "
            "only a Discrete action space can be played. Register it with a wrapper that numbers its actions."
        )
    return int(actions.n)
