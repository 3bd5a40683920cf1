"""A MiniHack level under a hidden rule."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from unseen.envs.minihack_env import MiniHackEnv, Observation
from unseen.extras.rules.catalogue import DOORS, Rule, glyph_of
from unseen.extras.rules.levels import description
from unseen.in_context.minihack.states import OPEN_DOORS, STAIRS_DOWN

STEP_LIMIT = 10  # Twice the longest shortest path. With many more, a random walk would win.

Cell = tuple[int, int]  # x and y.


def cells_of(glyphs: np.ndarray, *kinds: int) -> list[Cell]:
    """From west to east."""
    return sorted((x, y) for kind in kinds for y, x in np.argwhere(glyphs == kind).tolist())


def endings(rule: Rule, glyphs: np.ndarray) -> tuple[list[Cell], list[Cell]]:
    """The cells of a view in which an episode is won, and those in which it is lost."""
    if rule.kind == "controls":
        return cells_of(glyphs, STAIRS_DOWN), []
    first, *others = map(glyph_of, rule.secret)
    if rule.kind == "goal":
        return cells_of(glyphs, first), cells_of(glyphs, *others)
    if rule.kind == "hazard":
        return cells_of(glyphs, STAIRS_DOWN), cells_of(glyphs, first)
    doors = dict(zip(DOORS, cells_of(glyphs, *OPEN_DOORS), strict=True))
    right = [doors[door] for door, sign in zip(DOORS, (first, *others), strict=True) if sign in glyphs]
    return right, [cell for cell in doors.values() if cell not in right]


class RuleEnv(gym.Wrapper[Observation, int, Observation, int]):
    """NetHack plays the level, and knows nothing of the rule. So the rule can leave no trace on the screen."""

    def __init__(self, task: str) -> None:
        self.rule = rule = Rule.of(task)
        # A weapon is now and then an artifact, whose blast would kill a player who picked it up.
        super().__init__(MiniHackEnv(task, des_file=description(rule.kind, rule.layout, rule.family), autopickup=False))
        self.step_limit = STEP_LIMIT
        self._left = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._winning, self._losing = endings(self.rule, observation["glyphs"])
        self._left = STEP_LIMIT
        return observation, info

    def step(self, action: int) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self._left:
            raise gym.error.ResetNeeded("Call reset() before step(), and after an episode ends.")
        move = self.rule.secret[action] if self.rule.kind == "controls" else action
        observation, reward, terminated, _, info = self.env.step(move)
        if (here := tuple(observation["blstats"][:2].tolist())) in self._winning + self._losing:
            terminated, info["success"] = True, here in self._winning
            reward = float(info["success"])
        self._left = 0 if terminated else self._left - 1
        return observation, reward, terminated, not (terminated or self._left), info
