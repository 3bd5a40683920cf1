"""Cheapest ways across the known map: for the player, and for a boulder that must fill a river."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from unseen.in_context.expert.terrain import BOULDER, FLOOR, LAVA, OFFSETS, WATER, moves_from

_RISK = 8  # The steps that it is worth walking to avoid one risk.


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
