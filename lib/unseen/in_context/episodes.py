"""What is kept of a step, and of an episode."""

import string
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from unseen.envs.procgen.games import FRAME, is_procgen

CROP = 12  # The paper's view. The player stands at row and column CROP // 2.
GLYPHS = 5977  # NetHack's kinds of glyph.
STONE = 2359  # The glyph of solid rock, and of what has not been seen.
WALLS = range(STONE, STONE + 12)  # With rock.
MESSAGE = 80  # The width of the terminal's message line.
# (dx, dy) of the eight actions, in NetHack's order: N, E, S, W, NE, SE, SW, NW.
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1))

# name -> (dtype, shape of one step)
STATE: dict[str, tuple[str, tuple[int, ...]]] = {
    "glyphs": ("int16", (CROP, CROP)),
    "status": ("int32", (27,)),  # NetHack's status line; it starts with x and y.
    "message": ("uint8", (MESSAGE,)),
}
PIXELS: dict[str, tuple[str, tuple[int, ...]]] = {"frame": ("uint8", FRAME)}  # Procgen's state.
CHOICES: dict[str, tuple[str, tuple[int, ...]]] = {
    "action": ("uint8", ()),  # What the player chose.
    "executed": ("uint8", ()),  # What the game received, after stickiness.
    "label": ("uint8", ()),  # What the expert advised: the action, except on a detour.
    "reward": ("float32", ()),
}

# A character for each action. The first 16 are hexadecimal, as in the scores of release 0.1.0.
DIGITS = string.digits + string.ascii_letters + "".join(map(chr, range(0x100, 0x1C2)))

State = dict[str, np.ndarray]
_ROCK = np.full((CROP, CROP), STONE, np.int16)


def fields_of(task: str) -> dict[str, tuple[str, tuple[int, ...]]]:
    return (PIXELS if is_procgen(task) else STATE) | CHOICES


@dataclass(frozen=True, eq=False)
class Episode:
    task: str
    level: int
    success: bool
    steps: dict[str, np.ndarray]  # The task's fields, each with a leading axis of time.
    detours: bool = False

    def __len__(self) -> int:
        return len(self.steps["action"])

    @property
    def is_worth_keeping(self) -> bool:
        """Procgen's episodes are cut short, and several of its games pay as they go."""
        return self.success or (is_procgen(self.task) and bool(self.steps["reward"].sum() > 0))

    @property
    def layout(self) -> bytes:
        """The first view, the start and the end. Successful episodes of one map agree on them."""
        if is_procgen(self.task):
            return self.steps["frame"][0].tobytes()
        start, last = self.steps["status"][[0, -1], :2]
        # Memento ends wherever its grid bug has run to; its first view has the cue, which decides the map.
        move = self.steps["executed"][-1]
        end = () if "Memento" in self.task else last + (MOVES[move] if move < len(MOVES) else 0)
        return self.steps["glyphs"][0].tobytes() + bytes([*start, *end])

    @classmethod
    def of_rows(cls, task: str, level: int, success: bool, rows: list[dict[str, Any]], detours: bool = False) -> Self:
        steps = {name: np.array([row[name] for row in rows], dtype) for name, (dtype, _) in fields_of(task).items()}
        return cls(task, level, success, steps, detours)


def state_of(observation: dict[str, np.ndarray]) -> State:
    """The part of an observation that models and baselines read."""
    if "frame" in observation:
        return {"frame": observation["frame"]}
    status, glyphs = observation["blstats"], observation["glyphs"]
    left, top = status.item(0) - CROP // 2, status.item(1) - CROP // 2
    seen, crop = glyphs[max(top, 0) : top + CROP, max(left, 0) : left + CROP], _ROCK.copy()
    row, column = max(-top, 0), max(-left, 0)
    crop[row : row + len(seen), column : column + seen.shape[1]] = seen
    return {"glyphs": crop, "status": status.astype(np.int32), "message": observation["message"][:MESSAGE]}


def opposite(action: int) -> int:
    dx, dy = MOVES[action]
    return MOVES.index((-dx, -dy))
