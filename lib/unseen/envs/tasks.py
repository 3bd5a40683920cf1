"""Task ids, the environment for each, and sticky actions."""

import functools
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym

from unseen.config.custom import is_level
from unseen.config.seeds import generator
from unseen.envs.minihack_env import MiniHackEnv, read_level, task_ids
from unseen.envs.procgen.env import ProcgenEnv
from unseen.envs.procgen.games import ACTIONS, PREFIX, TASKS, is_procgen
from unseen.envs.rules.catalogue import Rule, is_rule
from unseen.envs.rules.env import RuleEnv
from unseen.errors import UnseenError, suggest

_COMPASS_KEYS = tuple(b"kljhunby")  # N, E, S, W, NE, SE, SW, NW.


def check_task(task: str) -> str:
    """Return `task` if it exists; otherwise say which task was probably meant."""
    if is_level(task):
        read_level(task)
        return task
    if is_rule(task):
        return Rule.of(task).task
    if task in TASKS or task in task_ids():
        return task
    if "procgen" in task.lower() or PREFIX + task.lower() in TASKS:
        raise UnseenError(f"unknown task '{task}'. {suggest(PREFIX + task.lower().removeprefix(PREFIX), TASKS)}")
    hint = suggest(f"MiniHack-{task}-v0" if "minihack" not in task.lower() else task, task_ids())
    raise UnseenError(f"unknown task '{task}'. {hint}")


def short_name(task: str) -> str:
    """`MiniHack-Labyrinth-Small-v0` as the paper writes it: `Labyrinth-Small`. A level's file gives its name."""
    if is_level(task):
        return Path(task).stem
    return task.removeprefix(PREFIX).removeprefix("MiniHack-").removesuffix("-v0")


def make(task: str, *, sticky: float = 0.0) -> gym.Env[Any, int]:
    """A Gymnasium environment in which `reset(seed=n)` gives level n, the same in every process.

    `task` is a MiniHack id, a Procgen game such as `procgen-ninja`, a task with a hidden rule such as
    `rules-goal-test-0`, or the path of a `.des` file.
    With probability `sticky`, a step repeats the previous executed action instead of the chosen one.
    `reset(seed=n, options={"episode": k})` gives the same level with the k-th stream of such repeats.
    """
    if not 0 <= sticky <= 1:
        raise UnseenError(f"sticky is a probability between 0 and 1, not {sticky}.")
    game = ProcgenEnv if is_procgen(check_task(task)) else RuleEnv if is_rule(task) else MiniHackEnv
    return StickyActions(game(task), sticky)


def action_count(task: str) -> int:
    """The size of a task's action set. In MiniHack, the first eight are the compass moves."""
    return ACTIONS if is_procgen(task) else len(_COMPASS_KEYS) if is_level(task) or is_rule(task) else _counted(task)


@functools.cache
def _counted(task: str) -> int:
    with make(task) as env:
        return len(env.get_wrapper_attr("keys"))


def make_navigation(task: str, sticky: float) -> gym.Env:
    """`make`, as our agents play it: observations are dicts, and MiniHack starts with the compass moves."""
    env = make(task, sticky=sticky)
    if is_procgen(task):
        space = gym.spaces.Dict(frame=env.observation_space)
        return gym.wrappers.TransformObservation(env, lambda frame: {"frame": frame}, space)
    if env.get_wrapper_attr("keys")[: len(_COMPASS_KEYS)] != _COMPASS_KEYS:
        env.close()
        raise UnseenError(f"{task} does not start its actions with the eight compass moves.")
    return env


class StickyActions(gym.Wrapper[Any, int, Any, int]):
    """Repeats the previous executed action with some probability (Machado et al. 2018), and reports it in `info`.

    Gymnasium's own wrapper draws from the level's generator, so every episode of a level would
    stick at the same steps. This one has a stream for each level and episode.
    """

    def __init__(self, env: gym.Env[Any, int], probability: float) -> None:
        super().__init__(env)
        self.probability = probability
        self._previous: int | None = None
        self._rng = generator("sticky")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        observation, info = self.env.reset(seed=seed)
        self._rng = generator("sticky", info["level"], (options or {}).get("episode", 0))
        self._previous = None
        return observation, {**info, "executed_action": -1}  # Minari's collector needs the keys that a step has.

    def step(self, action: int) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if not 0 <= action < self.action_space.n:  # type: ignore[attr-defined]
            raise ValueError(f"action {action} is outside {self.action_space}.")
        if self._previous is not None and self._rng.random() < self.probability:
            action = self._previous
        self._previous = action
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, {**info, "executed_action": int(action)}
