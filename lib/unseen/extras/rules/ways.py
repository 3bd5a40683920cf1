"""Shortest ways across a map."""

import math
from collections import deque
from collections.abc import Collection, Iterator

import numpy as np

from unseen.extras.rules.things import Cell, cells_of
from unseen.in_context.minihack.states import MOVES, OPEN_DOORS, WALLS


class Ways:
    """The shortest ways to `goals` that enter no cell of `avoided`."""

    def __init__(self, glyphs: np.ndarray, goals: Collection[Cell], avoided: Collection[Cell]) -> None:
        self._doors = cells_of(glyphs, *OPEN_DOORS)
        self._free = {
            (x, y) for y, x in np.argwhere((glyphs < WALLS.start) | (glyphs >= WALLS.stop)).tolist()
        }.difference(avoided)
        self._goals = [goal for goal in goals if goal in self._free]
        self._distance, waiting = dict.fromkeys(self._goals, 0), deque(self._goals)
        while waiting:
            for _, cell in self.around(here := waiting.popleft()):
                if cell not in self._distance:
                    self._distance[cell] = self._distance[here] + 1
                    waiting.append(cell)

    def steps_from(self, here: Cell) -> float:
        return self._distance.get(here, math.inf)

    def best_move(self, here: Cell) -> int:
        """Of two equally short ways, the straighter is better. With no way at all, it goes north."""
        ways = [
            (self._distance[cell], min(math.dist(cell, goal) for goal in self._goals), move)
            for move, cell in self.around(here)
            if cell in self._distance
        ]
        return min(ways)[2] if ways else 0

    def around(self, here: Cell) -> Iterator[tuple[int, Cell]]:
        """Each move that can be made, and where it leads."""
        for move, (dx, dy) in enumerate(MOVES):
            cell = here[0] + dx, here[1] + dy
            if cell in self._free and not (dx and dy and (here in self._doors or cell in self._doors)):
                yield move, cell
