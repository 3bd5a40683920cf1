"""A MiniHack level under a hidden rule."""

import functools
from collections.abc import Sequence
from typing import Any

import gymnasium as gym

from unseen.config.custom import digest
from unseen.envs.minihack_env import MiniHackEnv, Observation
from unseen.errors import UnseenError
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.drawing import draw
from unseen.extras.rules.levels import Level
from unseen.extras.rules.templates import template_of
from unseen.extras.rules.things import Cell, glyph_of, look_of, objects

STEP_LIMIT = 10  # With many more, a random walk would win.


class RuleEnv(MiniHackEnv):
    """NetHack plays the level, and knows nothing of the rule. So the rule can leave no trace on the screen."""

    def __init__(self, task: str, sources: Sequence[str] = ()) -> None:
        self.rule = rule = Rule.of(task, sources)
        self._template = template_of(rule.kind, rule.layout, rule.family)
        self._files = digest(rule.kind) + digest(rule.layout)
        # A weapon is now and then an artifact, whose blast would kill a player who picked it up.
        super().__init__(task, des_file=self._template or _drawn(rule, self._files, 0).description(), autopickup=False)
        self.step_limit, self._left, self._objects = STEP_LIMIT, 0, dict[Cell, str]()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        if self._template:
            observation, info = super().reset(seed=seed, options=options)
        else:
            observation, info = self._reset_drawn(int(self.np_random.integers(2**31)) if seed is None else seed)
        self._winning, self._losing = self.rule.endings(observation["glyphs"])
        self._left = STEP_LIMIT
        return observation, info

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._left:
            raise gym.error.ResetNeeded("Call reset() before step(), and after an episode ends.")
        observation, reward, terminated, _, info = super().step(self.rule.moves[action])
        if (here := tuple(observation["blstats"][:2].tolist())) in self._winning + self._losing or terminated:
            terminated, info["success"] = True, here in self._winning
            reward = float(info["success"])
        self._left = 0 if terminated else self._left - 1
        return self._with_objects(observation), reward, terminated, not (terminated or self._left), info

    def _reset_drawn(self, number: int) -> tuple[Observation, dict]:
        if not hasattr(number, "__index__") or number < 0:
            raise UnseenError(f"a level is a whole number from 0 up, not {number!r}.")
        level = _drawn(self.rule, self._files, int(number))
        self._game.update(level.description())
        observation, info = super().reset(seed=number)
        left, top = (observation["blstats"][:2] - level.start).tolist()
        self._objects = {(x + left, y + top): name for (x, y), name in level.things.items() if name in objects()}
        return self._with_objects(observation), info

    def _with_objects(self, observation: Observation) -> Observation:
        """NetHack's map shows walls and terrain from the start. This adds the objects that lie behind a wall."""
        here = tuple(observation["blstats"][:2].tolist())
        for (x, y), name in self._objects.items():
            if (x, y) != here and observation["glyphs"][y, x] != (glyph := glyph_of(name)):
                symbol, observation["colors"][y, x] = look_of(name)
                observation["glyphs"][y, x], observation["chars"][y, x] = glyph, ord(symbol)
        return observation


@functools.lru_cache(maxsize=2048)
def _drawn(rule: Rule, files: str, number: int) -> Level:
    """Each level is played under several conditions. `files` stands for the content of a user's own."""
    return draw(rule, number)
