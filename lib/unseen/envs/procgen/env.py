"""A Procgen game as a Gymnasium environment whose levels are numbered, and telling those levels apart."""

import functools
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from unseen.envs.procgen.engine import Engine, grid_of
from unseen.envs.procgen.games import ACTIONS, FRAME, check_task
from unseen.envs.tasks import PROCGEN
from unseen.errors import UnseenError

_LEVELS = 2**31 - 1
# These games start on an empty screen, and what makes a level swims in later. So they are watched for some steps.
_WATCHED = {"bigfish": 100, "plunder": 100}
_STAY = 4


class ProcgenEnv(gym.Env[np.ndarray, Any]):
    """Shows the screen alone. An episode's last frame shows its end, and not the start of another."""

    def __init__(self, task: str) -> None:
        check_task(task)
        self.engine = Engine(task.removeprefix(PROCGEN))  # For experts. No agent gets it.
        self._running, self._level = False, 0
        self.step_limit = self.engine.step_limit
        self.action_space = gym.spaces.Discrete(ACTIONS)
        self.observation_space = gym.spaces.Box(0, 255, FRAME, np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if seed is not None and not (isinstance(seed, int | np.integer) and 0 <= seed < _LEVELS):
            raise UnseenError(f"a level of Procgen is a whole number from 0 to {_LEVELS - 1}, not {seed!r}.")
        super().reset(seed=None if seed is None else int(seed))
        level = int(self.np_random.integers(_LEVELS) if seed is None else seed)
        self.engine.start(level)
        self._running, self._level = True, level
        return self.engine.frame(), {"level": level, "success": False}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("Call reset() before step(), and after an episode ends.")
        engine = self.engine
        reward = engine.step(int(action))
        truncated = not engine.over and engine.time >= self.step_limit
        self._running = not (engine.over or truncated)
        return engine.frame(), reward, engine.over, truncated, {"level": self._level, "success": engine.won}


def layout(engine: Engine, level: int) -> bytes:
    """The level's cells, and the kind and place of each thing in it at the start."""
    engine.start(level)
    engine.step(_STAY, _WATCHED.get(engine.game, 0))
    things = sorted((each.kind, round(each.x, 2), round(each.y, 2)) for each in engine.entities())
    return grid_of(engine.save()).tobytes() + repr(things).encode()


def new_levels(task: str, candidates: range, trained: range) -> Iterator[int]:
    """The candidates that are not one of the `trained` levels under another number, with other colours."""
    engine, known = Engine(task.removeprefix(PROCGEN)), _layouts(task, trained)
    return (level for level in candidates if hash(layout(engine, level)) not in known)


@functools.lru_cache(maxsize=1)
def _layouts(task: str, levels: range) -> set[int]:
    engine = Engine(task.removeprefix(PROCGEN))
    return {hash(layout(engine, level)) for level in levels}
