"""A level while it is being drawn, and its description in NetHack's `.des` language."""

from collections.abc import Iterable, Sequence

import numpy as np

from unseen.errors import UnseenError
from unseen.extras.rules.things import Cell, glyph_of, placing
from unseen.in_context.minihack.states import CROP, FLOOR, STONE

LARGEST = CROP // 2  # Cells across or down, so that an agent's view holds the whole room from anywhere in it.
_GLYPHS = {".": FLOOR, "|": STONE + 1, "-": STONE + 2, " ": STONE}
_HEAD = """\
MAZE: "mylevel", ' '
FLAGS: hardfloor, premapped
INIT_MAP: solidfill, ' '
GEOMETRY: center, center
MAP
{map}
ENDMAP
REGION: (0,0,{right},{bottom}), lit, "ordinary"
"""


class NoRoomError(Exception):
    """A thing has no cell to go on, so the level is drawn again."""


class Level:
    """A floor plan, and the things that have been put on it. (0, 0) is its north-west corner."""

    def __init__(self, plan: Sequence[str], rng: np.random.Generator) -> None:
        self.plan, self.rng, self.things = list(plan), rng, dict[Cell, str]()
        self._inner_walls = cells_in(plan, "|-")

    @property
    def width(self) -> int:
        return len(self.plan[0])

    @property
    def height(self) -> int:
        return len(self.plan)

    @property
    def free(self) -> list[Cell]:
        """The bare floor."""
        return [cell for cell in cells_in(self.plan, ".") if cell not in self.things]

    @property
    def start(self) -> Cell | None:
        return next((cell for cell, thing in self.things.items() if thing == "start"), None)

    def put(self, thing: str, cells: Iterable[Cell] | None = None) -> Cell:
        """On a random one of the `cells` that is bare floor; or for a `door`, that is a wall beside the floor."""
        allowed = self._doorways() if thing == "door" else self.free
        if not (choices := allowed if cells is None else [cell for cell in cells if cell in allowed]):
            raise NoRoomError
        self.things[cell := choices[self.rng.integers(len(choices))]] = thing
        return cell

    def enclose(self) -> None:
        """Build a wall round the plan, which moves all in it by one cell."""
        edge = "-" * (self.width + 2)
        self.plan = [edge, *(f"|{row.replace(' ', '|')}|" for row in self.plan), edge]
        self.things = {(x + 1, y + 1): thing for (x, y), thing in self.things.items()}
        self._inner_walls = [(x + 1, y + 1) for x, y in self._inner_walls]

    def glyphs(self, inner_walls: bool = True) -> np.ndarray:
        """The map, by row and column."""
        glyphs = np.array([[_GLYPHS[symbol] for symbol in row] for row in self.plan])
        for x, y in () if inner_walls else self._inner_walls:
            glyphs[y, x] = FLOOR
        for (x, y), thing in self.things.items():
            glyphs[y, x] = glyph_of(thing)
        return glyphs

    @property
    def is_in_view(self) -> bool:
        """Whether an agent sees every thing from every cell of the floor."""
        offsets = np.array(list(self.things))[:, None] - np.array(cells_in(self.plan, "."))
        return bool(offsets.min() >= -LARGEST and offsets.max() < LARGEST)

    def description(self) -> str:
        rows = [
            "".join("+" if self.things.get((x, y)) == "door" else symbol for x, symbol in enumerate(row))
            for y, row in enumerate(self.plan)
        ]
        lines = [
            starting(x, y, x, y) if thing == "start" else placing(thing, f"({x},{y})")
            for (x, y), thing in self.things.items()
        ]
        return described(rows, lines)

    def _doorways(self) -> list[Cell]:
        floor = set(cells_in(self.plan, "."))
        walls = cells_in(self.plan, "|-")
        return [(x, y) for x, y in walls if floor & {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)}]


def require_plan(plan: Sequence[str]) -> Sequence[str]:
    if isinstance(plan, str) or len(set(map(len, plan))) != 1 or not set("".join(plan)) <= set(_GLYPHS):
        raise UnseenError("a plan is a list of equally long rows, of . for floor, | or - for wall, and space for rock.")
    if max(len(plan), len(plan[0])) > LARGEST:
        raise UnseenError(f"a plan has at most {LARGEST} cells across and down, so that all of it is in view.")
    return plan


def cells_in(rows: Sequence[str], symbols: str) -> list[Cell]:
    return [(x, y) for y, row in enumerate(rows) for x, shown in enumerate(row) if shown in symbols]


def described(rows: Sequence[str], lines: Iterable[str]) -> str:
    return _HEAD.format(map="\n".join(rows), right=len(rows[0]) - 1, bottom=len(rows) - 1) + "\n".join(lines) + "\n"


def starting(left: int, top: int, right: int, bottom: int) -> str:
    """On any floor in this rectangle. NetHack wants a region to leave out, so it gets a corner of the screen."""
    return f"BRANCH: ({left},{top},{right},{bottom}), levregion(1,0,1,0)"
