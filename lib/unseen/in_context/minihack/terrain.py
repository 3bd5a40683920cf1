"""What each glyph means to a walker, on a map that is flattened so that a move is an addition."""

import numpy as np
from nle import nethack

from unseen.in_context.minihack.states import MOVES, STONE

HEIGHT, WIDTH = 23, 81  # The map with a border of one cell.
OFFSETS = tuple(dy * WIDTH + dx for dx, dy in MOVES)

# A walker can stand on FLOOR and above. From COVERED on, a glyph hides what its cell is.
BLANK, BLOCKED, BOULDER, WATER, LAVA, FLOOR, DOOR, SHUT_DOOR, STAIRS, COVERED, PREY, MENACE = range(12)

MONSTERS = {nethack.permonst(index).mname: nethack.GLYPH_MON_OFF + index for index in range(nethack.NUMMONS)}
_STRONGEST_PREY = 2  # A monster's level.
_IN_GROUPS = 0x80  # NetHack's flag for a species that comes in packs.

# What else a glyph may tell the planner. Memento keeps its cue behind iron bars.
PACK, CORRIDOR, BARS = 1, 2, 3
SIGNS = np.zeros(nethack.MAX_GLYPH + 1, np.uint8)
SIGNS[[index for index in range(nethack.NUMMONS) if nethack.permonst(index).geno & _IN_GROUPS]] = PACK
SIGNS[[STONE + 21, STONE + 22]] = CORRIDOR  # Dark, or lit.
SIGNS[STONE + 17] = BARS


def _kinds_of_glyphs() -> np.ndarray:
    kinds = np.full(nethack.MAX_GLYPH + 1, COVERED, np.uint8)
    kinds[STONE : STONE + nethack.MAXPCHARS] = BLOCKED  # Walls, trees, bars and traps.
    symbols = {
        BLANK: [0],
        WATER: [32, 41],
        LAVA: [34],
        FLOOR: [12, 19, 20, 21, 22, 23, 25, 26, 27, 28, 29, 30, 31, 33, 35, 36, 40],
        DOOR: [13, 14],
        SHUT_DOOR: [15, 16],
        STAIRS: [24],
    }
    for kind, indices in symbols.items():
        kinds[STONE + np.array(indices)] = kind
    for index in range(nethack.NUM_OBJECTS):
        if nethack.OBJ_NAME(nethack.objclass(index)) == "boulder":
            kinds[nethack.GLYPH_OBJ_OFF + index] = BOULDER
    for index in range(nethack.NUMMONS):
        kinds[nethack.GLYPH_MON_OFF + index] = PREY if nethack.permonst(index).mlevel <= _STRONGEST_PREY else MENACE
    return kinds


KINDS = _kinds_of_glyphs()


def moves_from(cells: bytes, cell: int) -> list[int]:
    straight = [move for move in range(4) if cells[cell + OFFSETS[move]] >= FLOOR]
    if cells[cell] in (DOOR, SHUT_DOOR):  # No door is entered or left diagonally.
        return straight
    return straight + [move for move in range(4, 8) if cells[cell + OFFSETS[move]] in (FLOOR, STAIRS)]
