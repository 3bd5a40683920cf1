"""The expert of the tasks with a hidden rule. It is told the rule, and takes a shortest way."""

import math
from collections import deque
from collections.abc import Collection, Iterator

import numpy as np

from unseen.envs.minihack_env import Observation
from unseen.extras.rules.catalogue import Rule
from unseen.extras.rules.env import Cell, cells_of, endings
from unseen.in_context.minihack.states import MOVES, OPEN_DOORS, WALLS
from unseen.in_context.task import Advisor


class RuleExpert(Advisor):
    """Plays one episode. The whole level is in view from the start."""

    def __init__(self, task: str) -> None:
        self._rule = Rule.of(task)
        self._ways: Ways | None = None

    def act(self, observation: Observation) -> int:
        if self._ways is None:
            self._ways = Ways(observation["glyphs"], *endings(self._rule, observation["glyphs"]))
        move = self._ways.best_move((observation["blstats"].item(0), observation["blstats"].item(1)))
        return self._rule.secret.index(move) if self._rule.kind == "controls" else move


class Ways:
    """The shortest ways to `goals` that enter no cell of `avoided`."""

    def __init__(self, glyphs: np.ndarray, goals: Collection[Cell], avoided: Collection[Cell]) -> None:
        self._goals, self._doors = goals, cells_of(glyphs, *OPEN_DOORS)
        self._free = {
            (x, y) for y, x in np.argwhere((glyphs < WALLS.start) | (glyphs >= WALLS.stop)).tolist()
        }.difference(avoided)
        self._distance, waiting = dict.fromkeys(goals, 0), deque(goals)
        while waiting:
            for _, cell in self._around(here := waiting.popleft()):
                if cell not in self._distance:
                    self._distance[cell] = self._distance[here] + 1
                    waiting.append(cell)

    def best_move(self, here: Cell) -> int:
        """Of two equally short ways, the straighter is better. With no way at all, it goes north."""
        ways = [
            (self._distance[cell], min(math.dist(cell, goal) for goal in self._goals), move)
            for move, cell in self._around(here)
            if cell in self._distance
        ]
        return min(ways)[2] if ways else 0

    def _around(self, here: Cell) -> Iterator[tuple[int, Cell]]:
        for move, (dx, dy) in enumerate(MOVES):
            cell = here[0] + dx, here[1] + dy
            if cell in self._free and not (dx and dy and (here in self._doors or cell in self._doors)):
                yield move, cell
