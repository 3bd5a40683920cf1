"""The rooms in which rules are played: their floor plans, and how much lies about in them."""

from collections.abc import Sequence

import numpy as np

from unseen.extras.rules.levels import LARGEST
from unseen.extras.rules.things import Cell


class Layout:
    """Subclass it for a layout of your own."""

    clutter: Sequence[int] = (0,)  # A level has one of these numbers of objects that no rule is about.
    detours = 0.0  # The share of levels in which the plan's walls must lengthen the way, under some rule of the family.

    def plan(self, rng: np.random.Generator) -> list[str]:
        """Equally long rows, of `.` for floor, `|` for wall and a space for rock."""
        raise NotImplementedError


class Room(Layout):
    def plan(self, rng: np.random.Generator) -> list[str]:
        return ["....."] * 5


class Hall(Layout):
    def plan(self, rng: np.random.Generator) -> list[str]:
        return [" .... ", *["......"] * 4, " .... "]


class Varied(Layout):
    """The training rooms. Up to two straight walls of up to three cells, which share no side."""

    clutter = range(4)
    detours = 0.4

    def plan(self, rng: np.random.Generator) -> list[str]:
        size, walls = rng.integers((4, 3), LARGEST + 1), set[Cell]()
        for _ in range(rng.integers(3)):
            wall = _line(rng.integers(size), rng.permutation((0, 1)), int(rng.integers(1, 4)))
            if not any(abs(x - a) + abs(y - b) <= 1 for x, y in wall for a, b in walls):
                walls |= wall
        return _rows(size, walls)


class Cluttered(Layout):
    """More objects than any training room has."""

    clutter = range(4, 7)

    def plan(self, rng: np.random.Generator) -> list[str]:
        return _rows(rng.integers(5, LARGEST + 1, 2), set())


class Walled(Layout):
    """A wall with a corner, which no training room has. Each arm has two or three cells."""

    detours = 1.0

    def plan(self, rng: np.random.Generator) -> list[str]:
        size, arms, signs = rng.integers(5, LARGEST + 1, 2), rng.integers(2, 4, 2), rng.choice((-1, 1), 2)
        corner = rng.integers(size - arms + 1) + (signs < 0) * (arms - 1)
        return _rows(size, _line(corner, signs * (1, 0), arms[0]) | _line(corner, signs * (0, 1), arms[1]))


OURS: dict[str, Layout] = {each.__name__.lower(): each() for each in (Room, Hall, Cluttered, Walled, Varied)}


def _line(first: np.ndarray, step: np.ndarray, length: int) -> set[Cell]:
    return {(x, y) for x, y in (first + np.arange(length)[:, None] * step).tolist()}


def _rows(size: np.ndarray, walls: set[Cell]) -> list[str]:
    return ["".join("|" if (x, y) in walls else "." for x in range(size[0])) for y in range(size[1])]
