"""A planning expert: it walks to the stairs once it has seen them, and else to the nearest unseen ground.

It reads only what a player sees. It stands in for the paper's E3B agents and human players.
"""

import numpy as np
from nle import nethack

from unseen.config.seeds import generator
from unseen.envs.minihack_env import Observation
from unseen.in_context.episodes import MOVES, STONE

# The map with a border of one cell, flattened, so that a move is an addition.
_HEIGHT, _WIDTH = 23, 81
_OFFSETS = tuple(dy * _WIDTH + dx for dx, dy in MOVES)

_BLANK, _BLOCKED, _FLOOR, _DOOR, _SHUT_DOOR, _STAIRS, _COVERED = range(7)


def _terrain_of_glyphs() -> np.ndarray:
    """Monsters and objects cover their cell; every other glyph says what the cell is."""
    terrain = np.full(nethack.MAX_GLYPH + 1, _COVERED, np.uint8)
    terrain[STONE : STONE + nethack.MAXPCHARS] = _BLOCKED  # Walls, trees, water, lava and traps.
    symbols = {
        _BLANK: [0],
        _FLOOR: [12, 19, 20, 21, 22, 23, 25, 26, 27, 28, 29, 30, 31, 33, 35, 36, 40],
        _DOOR: [13, 14],
        _SHUT_DOOR: [15, 16],
        _STAIRS: [24],
    }
    for kind, indices in symbols.items():
        terrain[STONE + np.array(indices)] = kind
    for index in range(nethack.NUM_OBJECTS):
        if nethack.OBJ_NAME(nethack.objclass(index)) == "boulder":
            terrain[nethack.GLYPH_OBJ_OFF + index] = _BLOCKED
    return terrain


_TERRAIN = _terrain_of_glyphs()


class Expert:
    """Plays one episode. Call `act` with every observation, also when its advice is not followed."""

    def __init__(self, level: int) -> None:
        # Among equally short ways it has a habit for each cell of each level. So the episodes of a level
        # agree with each other, and one of them says more about the next than the map alone does.
        self._habit = generator("habit", level).random((_HEIGHT * _WIDTH, len(MOVES)), np.float32)
        self._terrain = np.zeros((_HEIGHT, _WIDTH), np.uint8)
        self._terrain[[0, -1]] = self._terrain[:, [0, -1]] = _BLOCKED
        # Rock looks like unseen ground. A cell that stays blank when we stand beside it is rock.
        self._touched = np.zeros((_HEIGHT, _WIDTH), bool)
        self._cells = b""
        self._here = 0

    def act(self, observation: Observation) -> int:
        self._remember(observation)
        for targets in (self._stairs, self._frontier):
            if best := self._first_moves(targets()):
                return max(best, key=lambda action: self._habit[self._here, action])
        # Nothing is left to explore: pace about, in case something moves out of the way.
        moves = self.safe_moves() or [0]
        return moves[int(self._habit[observation["blstats"][20] % len(self._habit)].argmax()) % len(moves)]

    def safe_moves(self) -> list[int]:
        """The moves that lead onto open ground, and do not end the episode."""
        moves = self._moves_from(self._here)
        return [move for move in moves if self._cells[self._here + _OFFSETS[move]] in (_FLOOR, _DOOR)]

    def _remember(self, observation: Observation) -> None:
        seen, known = _TERRAIN[observation["glyphs"]], self._terrain[1:-1, 1:-1]
        covered = seen == _COVERED
        np.copyto(known, seen, where=~covered)
        known[covered & (known <= _BLOCKED)] = _FLOOR
        x, y = (int(value) + 1 for value in observation["blstats"][:2])
        self._touched[y - 1 : y + 2, x - 1 : x + 2] = True
        self._here = y * _WIDTH + x
        self._cells = self._terrain.tobytes()

    def _stairs(self) -> list[int]:
        return np.flatnonzero(self._terrain == _STAIRS).tolist()

    def _frontier(self) -> list[int]:
        unseen = (self._terrain == _BLANK) & ~self._touched
        ground = np.flatnonzero(self._terrain >= _FLOOR)
        return ground[unseen.ravel()[ground[:, None] + _OFFSETS].any(axis=1)].tolist()

    def _moves_from(self, cell: int) -> list[int]:
        cells = self._cells
        straight = [move for move in range(4) if cells[cell + _OFFSETS[move]] >= _FLOOR]
        if cells[cell] in (_DOOR, _SHUT_DOOR):  # No door is entered or left diagonally.
            return straight
        return straight + [move for move in range(4, 8) if cells[cell + _OFFSETS[move]] in (_FLOOR, _STAIRS)]

    def _first_moves(self, targets: list[int]) -> list[int]:
        """The first moves of all shortest paths to a target, by breadth-first search back from them."""
        beside = {self._here + _OFFSETS[move]: move for move in self._moves_from(self._here)}
        ring, reached = set(targets), set(targets)
        while ring:
            if first := [move for cell, move in beside.items() if cell in ring]:
                return first
            ring = {cell + _OFFSETS[move] for cell in ring for move in self._moves_from(cell)} - reached
            reached |= ring
        return []
