"""The searches of MiniHack's planner: for the cheapest way on foot, and for pushing a boulder."""

import functools
from collections import defaultdict
from collections.abc import Collection

from unseen.in_context.minihack.terrain import BOULDER, DOOR, FLOOR, LAVA, OFFSETS, SHUT_DOOR, STAIRS, WATER

_RISK = 8  # The steps that it is worth walking to avoid one risk.
_GROUND, _DOORS, _DEADLY = (
    bytes(b"01"[kind in kinds] for kind in range(256))
    for kinds in ((FLOOR, DOOR, SHUT_DOOR, STAIRS), (DOOR, SHUT_DOOR), (WATER, LAVA))
)


class Routes:
    """The cheapest ways to any of `targets`. Dijkstra's search runs back from them, only as far as it is asked.

    A step is risky if it ends on a `feared` cell, or if a sticky repeat of it would end in lava or water.
    A set of cells is the bits of an integer, so that one shift moves all the cells that are equally far.
    """

    def __init__(self, cells: bytes, targets: Collection[int], feared: Collection[int] = ()) -> None:
        self._steps = _steps(cells, _bits(feared))
        self._cost, self._reached = 0, _bits(targets)
        self._rings = {0: self._reached}  # Cells, by the cost of their cheapest way.
        self._waiting: dict[int, int] = defaultdict(int)  # Cells, by the cost of some way.

    def first_moves(self, here: int) -> list[int]:
        """Of all the cheapest ways from `here`."""
        rings, waiting, start = self._rings, self._waiting, 1 << here
        while not self._reached & start:
            if ring := rings[self._cost]:
                for _, offset, price, ends in self._steps:
                    if ends := ends & ring:
                        waiting[self._cost + price] |= _shifted(ends, -offset)
            if not waiting:
                return []
            self._cost = min(waiting)
            rings[self._cost] = waiting.pop(self._cost) & ~self._reached
            self._reached |= rings[self._cost]
        cost = next(cost for cost, ring in reversed(rings.items()) if ring & start)
        return [
            move
            for move, offset, price, ends in self._steps
            if cost - price in rings and (ends & rings[cost - price]) >> (here + offset) & 1
        ]


def _shifted(cells: int, offset: int) -> int:
    return cells << offset if offset > 0 else cells >> -offset


def _bits(cells: Collection[int]) -> int:
    return sum(1 << cell for cell in set(cells))


@functools.lru_cache(maxsize=256)
def _steps(cells: bytes, feared: int) -> list[tuple[int, int, int, int]]:
    """Each move, its offset, a price, and the cells on which it can end at that price."""
    ground, doors, deadly = (int(cells[::-1].translate(each), 2) for each in (_GROUND, _DOORS, _DEADLY))
    steps = []
    for move, offset in enumerate(OFFSETS):
        barred = 0 if move < 4 else doors  # No door is entered or left diagonally.
        starts = ground & ~barred
        ends = _shifted(starts, offset) & ~barred
        brink = _shifted(deadly, -offset)
        for risks, where in enumerate((~(brink | feared), brink ^ feared, brink & feared)):
            if ends & where:
                steps.append((move, offset, 1 + _RISK * risks, ends & where))
    return steps


@functools.lru_cache(maxsize=256)
def pushes(cells: bytes, targets: tuple[int, ...]) -> list[tuple[int, int]]:
    """Where to stand and which move to make, to push a boulder towards a target. Fewest pushes first."""
    found, ring, reached = [], set(targets), set(targets)
    while ring:
        before = [
            (cell - offset, move)
            for cell in sorted(ring)
            for move, offset in enumerate(OFFSETS)
            if {cells[cell - offset], cells[cell - 2 * offset]} <= {FLOOR, BOULDER}  # A pushed one leaves floor.
        ]
        for cell, move in before:
            if cells[cell] == BOULDER and cells[cell - OFFSETS[move]] == FLOOR:
                found.append((cell - OFFSETS[move], move))
        ring = {cell for cell, _ in before if cells[cell] == FLOOR} - reached
        reached |= ring
    return found
