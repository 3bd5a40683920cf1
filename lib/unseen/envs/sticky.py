"""Sticky actions."""

from typing import Any, SupportsFloat

import gymnasium as gym

from unseen.config.seeds import generator


class StickyActions(gym.Wrapper[Any, int, Any, int], gym.utils.RecordConstructorArgs):
    """Repeats the previous executed action with some probability (Machado et al. 2018), and reports it in `info`.

    Gymnasium's own wrapper draws from the level's generator, so every episode of a level would
    stick at the same steps. This one has a stream for each level and episode.
    """

    def __init__(self, env: gym.Env[Any, int], probability: float) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, probability=probability)
        super().__init__(env)
        self.probability = probability
        self._actions = range(gym.spaces.flatdim(env.action_space))
        self._previous: int | None = None
        self._rng = generator("sticky")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        others = {key: value for key, value in (options or {}).items() if key != "episode"}
        observation, info = self.env.reset(seed=seed, options=others or None)
        self._rng = generator("sticky", info["level"], (options or {}).get("episode", 0))
        self._previous = None
        return observation, {**info, "executed_action": -1}  # Minari's collector needs the keys that a step has.

    def step(self, action: int) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if int(action) not in self._actions:
            raise ValueError(f"action {action} is outside {self.action_space}.")
        if self._previous is not None and self._rng.random() < self.probability:
            action = self._previous
        self._previous = action
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, {**info, "executed_action": int(action)}
