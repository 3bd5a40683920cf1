"""MiniHack's planning expert. It stands in for the paper's E3B agents and human players.

It sees only what a player sees, but it knows the rules: what is deadly, what a boulder does, and what a cue means.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from unseen.config.seeds import generator
from unseen.envs.minihack_env import Observation
from unseen.in_context import terrain
from unseen.in_context.episodes import MOVES, STONE
from unseen.in_context.terrain import BOULDER, FLOOR, HEIGHT, KINDS, LAVA, MONSTERS, OFFSETS, WATER, WIDTH, moves_from

_RISK = 8  # The steps that it is worth walking to avoid one risk.
_BARS = STONE + 17  # The glyph of iron bars, behind which Memento keeps its cue.
# Memento's caged monsters -> how many rows below the start the safe corridor lies.
_CUES = {
    ("blue jelly", "red mold"): -3,
    ("spotted jelly", "red mold"): -1,
    ("blue jelly", "green mold"): 1,
    ("spotted jelly", "green mold"): 3,
    ("blue jelly",): -3,
    ("lichen",): 3,
}


@dataclass(frozen=True)
class ExpertSpec:
    """Who demonstrates a task, of MiniHack or of Procgen: its planner, unless this names a trained agent."""

    folder: str = ""
    key: str = ""  # Of that agent's training.


PLANNER = ExpertSpec()


class Expert:
    """Plays one episode. Call `act` with every observation, also when its advice is not followed."""

    gave_up = False

    def __init__(self, level: int) -> None:
        # Among equally good ways it has a habit for each cell of each level. So the episodes of a level
        # agree with each other, and one of them says more about the next than the map alone does.
        self._habit = generator("habit", level).random((HEIGHT * WIDTH, len(MOVES)), np.float32)
        self._terrain = np.zeros((HEIGHT, WIDTH), np.uint8)
        self._terrain[[0, -1]] = self._terrain[:, [0, -1]] = terrain.BLOCKED
        self._seen = np.zeros((HEIGHT, WIDTH), np.uint8)
        # Rock looks like unseen ground. A cell that stays blank when we stand beside it is rock.
        self._touched = np.zeros((HEIGHT, WIDTH), bool)
        self._corridor = np.zeros(HEIGHT * WIDTH, bool)
        self._hunted = False
        self._cells = b""
        self._here = 0
        self._start_row = 0
        self._caged: set[str] = set()

    def act(self, observation: Observation) -> int:
        self._remember(observation)
        if best := next(filter(None, self._plans()), None):
            return max(best, key=lambda action: self._habit[self._here, action])
        # Nothing is left to do: pace about, in case something moves out of the way.
        moves = self.safe_moves() or [0]
        return moves[int(self._habit[observation["blstats"][20] % len(self._habit)].argmax()) % len(moves)]

    def safe_moves(self) -> list[int]:
        """The moves that lead onto open ground, and do not end the episode."""
        moves = moves_from(self._cells, self._here)
        return [move for move in moves if self._cells[self._here + OFFSETS[move]] in (FLOOR, terrain.DOOR)]

    def _plans(self) -> Iterator[list[int]]:
        """The first moves of each plan, the most urgent first. A plan that cannot be followed has none."""
        cells, here, seen = self._cells, self._here, self._seen.ravel()
        feared = {cell + offset for cell in _where(seen == terrain.MENACE) for offset in (0, *OFFSETS)}
        stairs = _where(self._terrain == terrain.STAIRS)
        beside = {here + OFFSETS[move]: move for move in moves_from(cells, here)}
        yield [move for cell, move in beside.items() if cell in stairs]
        if self._hunted and not self._corridor[here]:  # In a corridor, a pack can attack only one at a time.
            yield first_moves(cells, here, _where(self._corridor), _where(seen >= terrain.PREY))
        yield [move for cell, move in beside.items() if seen[cell] == terrain.PREY]
        yield first_moves(cells, here, stairs, feared)
        frontier = self._frontier()
        if water := _where(self._terrain == WATER):
            # Rivers are crossed eastwards, and hide their far bank: fill the farthest water that can be seen.
            east = max(cell % WIDTH for cell in water)
            yield first_moves(cells, here, [cell for cell in frontier if cell % WIDTH >= east], feared)
            for column in (east, east - 1, east - 2):
                for stand, move in pushes(cells, [cell for cell in water if cell % WIDTH == column]):
                    yield [move] if stand == here else first_moves(cells, here, [stand], feared)
        if cue := next((cue for cue in _CUES if self._caged == set(cue)), None):
            row = self._start_row + _CUES[cue]
            yield first_moves(cells, here, _where(seen == terrain.PREY))
            for cell in sorted(frontier, key=lambda cell: (abs(cell // WIDTH - row), -cell)):
                yield first_moves(cells, here, [cell])
        yield first_moves(cells, here, frontier, feared)

    def _remember(self, observation: Observation) -> None:
        glyphs, known = observation["glyphs"], self._terrain[1:-1, 1:-1]
        x, y = (int(value) + 1 for value in observation["blstats"][:2])
        self._seen[1:-1, 1:-1] = KINDS[glyphs]
        self._seen[y, x] = terrain.COVERED
        seen = self._seen[1:-1, 1:-1]
        covered = seen >= terrain.COVERED
        np.copyto(known, seen, where=~covered)
        known[covered & (known <= BOULDER)] = FLOOR
        self._terrain[y, x] = max(self._terrain[y, x], FLOOR)
        self._touched[y - 1 : y + 2, x - 1 : x + 2] = True
        self._here, self._start_row = y * WIDTH + x, self._start_row or y
        self._cells = self._terrain.tobytes()
        self._corridor.reshape(HEIGHT, WIDTH)[1:-1, 1:-1] |= terrain.IS_CORRIDOR[glyphs]
        self._hunted = bool(terrain.IN_PACKS[glyphs].any()) or (self._hunted and not self._corridor[self._here])
        if _BARS in glyphs:
            self._caged |= {name for cue in _CUES for name in cue if MONSTERS[name] in glyphs}

    def _frontier(self) -> list[int]:
        unseen = (self._terrain == terrain.BLANK) & ~self._touched
        ground = np.flatnonzero(self._terrain >= FLOOR)
        return ground[unseen.ravel()[ground[:, None] + OFFSETS].any(axis=1)].tolist()


def _where(mask: np.ndarray) -> list[int]:
    return np.flatnonzero(mask).tolist()


def first_moves(cells: bytes, here: int, targets: Collection[int], feared: Collection[int] = ()) -> list[int]:
    """The first moves of all cheapest ways to a target, by Dijkstra's search back from the targets.

    A step is risky if it ends on a `feared` cell, or if a sticky repeat of it would end in lava or water.
    """
    rings: dict[int, set[int]] = defaultdict(set, {0: set(targets)})
    starts: dict[int, list[int]] = defaultdict(list)
    reached, cost = {here}, 0
    while (rings or starts) and cost not in starts:
        ring = rings.pop(cost, set()) - reached
        reached |= ring
        for cell in ring:
            base = cost + 1 + _RISK * (cell in feared)
            for move in moves_from(cells, cell):
                back = OFFSETS[move]
                total = base + _RISK * (cells[cell - back] in (WATER, LAVA))
                if cell + back == here:
                    starts[total].append(OFFSETS.index(-back))
                else:
                    rings[total].add(cell + back)
        cost += 1
    return starts[cost]


def pushes(cells: bytes, targets: Collection[int]) -> Iterator[tuple[int, int]]:
    """Where to stand and which move to make, to push a boulder towards a target. Fewest pushes first."""
    ring, reached = set(targets), set(targets)
    while ring:
        before = [
            (cell - offset, move)
            for cell in sorted(ring)
            for move, offset in enumerate(OFFSETS)
            if {cells[cell - offset], cells[cell - 2 * offset]} <= {FLOOR, BOULDER}  # A pushed one leaves floor.
        ]
        for cell, move in before:
            if cells[cell] == BOULDER and cells[cell - OFFSETS[move]] == FLOOR:
                yield cell - OFFSETS[move], move
        ring = {cell for cell, _ in before if cells[cell] == FLOOR} - reached
        reached |= ring
