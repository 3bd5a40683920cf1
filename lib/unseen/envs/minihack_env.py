"""A MiniHack task as a Gymnasium environment whose levels are numbered."""

from typing import Any

import gymnasium as gym
import numpy as np

from unseen.envs.minihack_game import ABORTED, OBSERVED, SUCCESSFUL, build_game
from unseen.errors import UnseenError

Observation = dict[str, np.ndarray]
_BUMPS = (b"It's a wall.\0", b"It's solid stone.\0")


class MiniHackEnv(gym.Env[Observation, int]):
    """Shows what a player sees: the map, the status line and the message."""

    def __init__(self, task: str) -> None:
        self._game = build_game(task)
        self._running = False
        # A bump changes nothing, and a lost agent does little else. So each is played once between two moves.
        self._bumps: dict[int, tuple[Observation, float]] = {}
        self.keys: tuple[int, ...] = tuple(int(key) for key in self._game.actions)
        self.step_limit: int = self._game._max_episode_steps
        self.action_space = gym.spaces.Discrete(len(self.keys))  # type: ignore[assignment]
        self.observation_space = gym.spaces.Dict({key: self._game.observation_space[key] for key in OBSERVED})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
            raise UnseenError(f"a level is a whole number from 0 up, not {seed!r}.")
        super().reset(seed=None if seed is None else int(seed))
        level = int(self.np_random.integers(2**31) if seed is None else seed)
        observation = self._game.start_level(level)
        self._running = True
        self._bumps.clear()
        return _copy(observation), {"level": level}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("Call reset() before step(), and after an episode ends.")
        if action in self._bumps and self._game.skip_step():
            observation, reward = self._bumps[action]
            return _copy(observation), reward, False, False, {"success": False}
        observation, reward, done, status = self._game.play(action)
        self._running = not done
        if observation["message"].tobytes().startswith(_BUMPS):
            self._bumps[action] = _copy(observation), reward
        else:
            self._bumps.clear()
        # NLE reports the step limit as a termination.
        truncated = status == ABORTED
        # MiniHack calls any ending event a success, even Memento's trap, which costs 1.
        success = status == SUCCESSFUL and reward > 0
        return _copy(observation), reward, done and not truncated, truncated, {"success": success}

    def close(self) -> None:
        self._game.close()


def _copy(observation: Observation) -> Observation:
    """NLE writes each step into the same buffers."""
    return {key: observation[key].copy() for key in OBSERVED}
