"""What a model reads of a MiniHack observation. It imports no game, so a dataset trains wherever PyTorch runs."""

import numpy as np

from unseen.in_context.episodes import Fields, State

CROP = 12  # The paper's view. The player stands at row and column CROP // 2.
GLYPHS = 5977  # NetHack's kinds of glyph.
STONE = 2359  # The glyph of solid rock, and of what has not been seen.
WALLS = range(STONE, STONE + 12)  # With rock.
FLOOR, DARK_FLOOR, STAIRS_UP, STAIRS_DOWN = STONE + 19, STONE + 20, STONE + 23, STONE + 24
OPEN_DOORS = (STONE + 13, STONE + 14)
MESSAGE = 80  # The width of the terminal's message line.
# (dx, dy) of the eight actions, in NetHack's order: N, E, S, W, NE, SE, SW, NW.
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1))

FIELDS: Fields = {
    "glyphs": ("int16", (CROP, CROP)),
    "status": ("int32", (27,)),  # NetHack's status line; it starts with x and y.
    "message": ("uint8", (MESSAGE,)),
}
_ROCK = np.full((CROP, CROP), STONE, np.int16)


def state_of(observation: dict[str, np.ndarray]) -> State:
    status, glyphs = observation["blstats"], observation["glyphs"]
    left, top = status.item(0) - CROP // 2, status.item(1) - CROP // 2
    seen, crop = glyphs[max(top, 0) : top + CROP, max(left, 0) : left + CROP], _ROCK.copy()
    row, column = max(-top, 0), max(-left, 0)
    crop[row : row + len(seen), column : column + seen.shape[1]] = seen
    return {"glyphs": crop, "status": status.astype(np.int32), "message": observation["message"][:MESSAGE]}


def opposite(action: int) -> int:
    dx, dy = MOVES[action]
    return MOVES.index((-dx, -dy))
