"""MiniHack's planning expert. It stands in for the paper's E3B agents and human players.

It sees only what a player sees, but it knows the rules: what is deadly, what a boulder does, and what a cue means.
"""

import functools
from collections.abc import Collection, Iterator

import numpy as np

from unseen.config.seeds import generator
from unseen.envs.minihack_env import Observation
from unseen.in_context.minihack import terrain
from unseen.in_context.minihack.routes import Routes, pushes
from unseen.in_context.minihack.states import MOVES, STONE, opposite
from unseen.in_context.minihack.terrain import (
    BOULDER,
    FLOOR,
    HEIGHT,
    KINDS,
    MONSTERS,
    OFFSETS,
    WATER,
    WIDTH,
    moves_from,
)
from unseen.in_context.task import Advisor

# Memento's caged monsters -> how many rows below the start the safe corridor lies.
_CUES = {
    ("blue jelly", "red mold"): -3,
    ("spotted jelly", "red mold"): -1,
    ("blue jelly", "green mold"): 1,
    ("spotted jelly", "green mold"): 3,
    ("blue jelly",): -3,
    ("lichen",): 3,
}


_DETOUR_RATE = 0.12  # The chance that a detour starts at a step.

_routes = functools.lru_cache(maxsize=256)(Routes)  # The episodes of a level uncover the same maps.


class Planner(Advisor):
    def __init__(self, level: int) -> None:
        # Among equally good ways it has a habit for each cell of each level. So the episodes of a level
        # agree with each other, and one of them says more about the next than the map alone does.
        self._habit = generator("habit", level).random((HEIGHT * WIDTH, len(MOVES)), np.float32)
        self._terrain = np.zeros((HEIGHT, WIDTH), np.uint8)
        self._glyphs = np.full((HEIGHT, WIDTH), STONE + 1, np.intp)  # The border is a wall.
        self._seen = np.zeros((HEIGHT, WIDTH), np.uint8)
        # Rock looks like unseen ground. A cell that stays blank when we stand beside it is rock.
        self._touched = np.zeros((HEIGHT, WIDTH), np.uint8)
        self._corridor = np.zeros(HEIGHT * WIDTH, bool)
        self._hunted = False
        self._cells = b""
        self._here = 0
        self._start_row = 0
        self._caged: set[str] = set()

    def act(self, observation: Observation) -> int:
        self._remember(observation)
        if best := next(filter(None, self._plans()), None):
            return max(best, key=self._habit[self._here].item)
        # Nothing is left to do: pace about, in case something moves out of the way.
        moves = self.safe_moves() or [0]
        return moves[int(self._habit[observation["blstats"][20] % len(self._habit)].argmax()) % len(moves)]

    def safe_moves(self) -> list[int]:
        """The moves that lead onto open ground, and do not end the episode."""
        moves = moves_from(self._cells, self._here)
        return [move for move in moves if self._cells[self._here + OFFSETS[move]] in (FLOOR, terrain.DOOR)]

    def _plans(self) -> Iterator[list[int]]:
        """The first moves of each plan, the most urgent first. A plan that cannot be followed has none."""
        cells, here, seen = self._cells, self._here, self._seen.tobytes()
        feared = {cell + offset for cell in _find(seen, terrain.MENACE) for offset in (0, *OFFSETS)}
        stairs = _find(cells, terrain.STAIRS)
        beside = {here + OFFSETS[move]: move for move in moves_from(cells, here)}
        yield [move for cell, move in beside.items() if cell in stairs]
        if self._hunted and not self._corridor[here]:  # In a corridor, a pack can attack only one at a time.
            yield self._towards(_find(self._corridor.tobytes(), True), _find(seen, terrain.PREY, terrain.MENACE))
        yield [move for cell, move in beside.items() if seen[cell] == terrain.PREY]
        yield self._towards(stairs, feared)
        frontier = _frontier(cells, (self._terrain | self._touched).astype(bool).tobytes())
        if water := _find(cells, WATER):
            # Rivers are crossed eastwards, and hide their far bank: fill the farthest water that can be seen.
            east = max(cell % WIDTH for cell in water)
            yield self._towards([cell for cell in frontier if cell % WIDTH >= east], feared)
            for column in (east, east - 1, east - 2):
                for stand, move in pushes(cells, tuple(cell for cell in water if cell % WIDTH == column)):
                    yield [move] if stand == here else self._towards([stand], feared)
        if cue := next((cue for cue in _CUES if self._caged == set(cue)), None):
            row = self._start_row + _CUES[cue]
            yield self._towards(_find(seen, terrain.PREY))
            for cell in sorted(frontier, key=lambda cell: (abs(cell // WIDTH - row), -cell)):
                yield self._towards([cell])
        yield self._towards(frontier, feared)

    def _towards(self, targets: Collection[int], feared: Collection[int] = ()) -> list[int]:
        if not targets:
            return []
        return _routes(self._cells, frozenset(targets) - {self._here}, frozenset(feared)).first_moves(self._here)

    def _remember(self, observation: Observation) -> None:
        x, y = observation["blstats"].item(0) + 1, observation["blstats"].item(1) + 1
        self._here, self._start_row = y * WIDTH + x, self._start_row or y
        self._glyphs[1:-1, 1:-1] = observation["glyphs"]
        self._seen, signs = KINDS.take(self._glyphs), terrain.SIGNS.take(self._glyphs)
        self._seen[y, x] = terrain.COVERED
        self._terrain[self._terrain <= BOULDER] = FLOOR  # Unless it shows otherwise: something stands on it.
        np.copyto(self._terrain, self._seen, where=self._seen < terrain.COVERED)
        self._terrain[y, x] = max(self._terrain.item(y, x), FLOOR)
        self._touched[y - 1 : y + 2, x - 1 : x + 2] = True
        if self._cells != (cells := self._terrain.tobytes()):  # The old bytes keep their hash, for the caches.
            self._cells = cells
        shown = signs.tobytes()
        if terrain.CORRIDOR in shown:
            self._corridor |= signs.ravel() == terrain.CORRIDOR
        self._hunted = terrain.PACK in shown or (self._hunted and not self._corridor[self._here])
        if terrain.BARS in shown:
            self._caged |= {name for cue in _CUES for name in cue if MONSTERS[name] in self._glyphs}


class StrayingPlanner(Planner):
    """At times it turns off its route, for up to `longest` safe moves at random. Half of these detours are retraced.

    A detour turns back only at a dead end, so in a maze it follows a side corridor, as a lost agent does.
    """

    def __init__(self, level: int, rng: np.random.Generator, longest: int) -> None:
        super().__init__(level)
        self._rng, self._longest, self._straying, self._retraces = rng, longest, 0, False
        self._way_back: list[int] = []
        self._avoided = 0  # The advice at a detour's first move, and then the way that it came.

    def instead_of(self, advice: int) -> int:
        rng = self._rng
        if not self._straying and not self._way_back and rng.random() < _DETOUR_RATE:
            self._straying, self._retraces = int(rng.integers(1, self._longest + 1)), rng.random() < 0.5
            self._avoided = advice
        if not self._straying:
            return self._way_back.pop() if self._way_back else advice
        self._straying -= 1
        safe = self.safe_moves() or [advice]
        action = int(rng.choice([move for move in safe if move != self._avoided] or safe))
        self._avoided = opposite(action)
        if self._retraces:
            self._way_back.append(opposite(action))
        return action


@functools.lru_cache(maxsize=256)
def _frontier(cells: bytes, explored: bytes) -> list[int]:
    known, unseen = np.frombuffer(cells, np.uint8), ~np.frombuffer(explored, bool)
    beside = unseen[:-2] | unseen[1:-1] | unseen[2:]
    around = beside[: -2 * WIDTH] | beside[WIDTH:-WIDTH] | beside[2 * WIDTH :]
    return ((around & (known[WIDTH + 1 : -WIDTH - 1] >= FLOOR)).nonzero()[0] + WIDTH + 1).tolist()


def _find(cells: bytes, *kinds: int) -> list[int]:
    found = []
    for kind in kinds:
        cell = -1
        while (cell := cells.find(kind, cell + 1)) >= 0:
            found.append(cell)
    return found
