import hashlib
import itertools

import numpy as np
import pytest

from unseen.in_context.demonstrations import record
from unseen.in_context.minihack.planner import StrayingPlanner
from unseen.in_context.minihack.routes import Routes, pushes
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.minihack.terrain import BLOCKED, BOULDER, FLOOR, HEIGHT, LAVA, WATER, WIDTH

EAST, SOUTH, WEST, SOUTH_EAST = 1, 2, 3, 5


def drawn(*rows):
    """A map's cells, and where each letter stands on its floor."""
    cells, places = bytearray([BLOCKED] * HEIGHT * WIDTH), {}
    for y, row in enumerate(rows, 2):
        for x, symbol in enumerate(row, 2):
            cells[y * WIDTH + x] = {"L": LAVA, "W": WATER, "0": BOULDER, "#": BLOCKED}.get(symbol, FLOOR)
            places[symbol] = y * WIDTH + x
    return bytes(cells), places


@pytest.mark.parametrize(("beyond", "moves"), [("#", [EAST]), ("L", [SOUTH_EAST])])
def test_it_avoids_a_step_whose_repeat_would_end_in_lava(beyond, moves):
    cells, places = drawn(f"@>{beyond}", "#.#")
    assert Routes(cells, [places[">"]]).first_moves(places["@"]) == moves


@pytest.mark.parametrize("longest", [1, 6])
def test_a_detour_leaves_the_route_and_goes_onward_for_no_longer_than_asked(longest):
    planner, lengths = StrayingPlanner(0, np.random.default_rng(0), longest), set()
    planner.safe_moves = lambda: [EAST, SOUTH, WEST]
    for _ in range(3000):
        if (first := planner.instead_of(EAST)) != EAST:
            moves = [first, *(planner.instead_of(EAST) for _ in range(planner._straying))]
            assert all({one, two} != {EAST, WEST} for one, two in itertools.pairwise(moves))
            lengths.add(len(moves))
            planner._way_back.clear()
    assert lengths == set(range(1, longest + 1))


def test_it_walks_around_feared_cells_and_knows_when_there_is_no_way():
    cells, places = drawn("@x>#?", "#.#")
    assert sorted(Routes(cells, [places[">"]]).first_moves(places["@"])) == [EAST, SOUTH_EAST]
    assert Routes(cells, [places[">"]], {places["x"]}).first_moves(places["@"]) == [SOUTH_EAST]
    assert Routes(cells, [places["?"]]).first_moves(places["@"]) == []


def test_one_search_answers_for_any_start_in_any_order():
    cells, places = drawn("a.b>.c#?")
    routes = Routes(cells, [places[">"]])
    assert [routes.first_moves(places[name]) for name in "b?ac>"] == [[EAST], [], [EAST], [WEST], []]


def test_a_boulder_is_pushed_only_from_open_ground_behind_it():
    cells, places = drawn("@0..W")
    assert pushes(cells, (places["W"],)) == [(places["@"], EAST)]
    cells, places = drawn("#0..W")
    assert pushes(cells, (places["W"],)) == []


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("Memento-F2", 8),
        ("Memento-F4", 8),
        ("MultiRoom-N4-Lava", 8),
        ("River-Narrow", 4),
        ("HideNSeek", 3),
        ("CorridorBattle-Dark", 5),
    ],
)
def test_it_solves_tasks_that_take_more_than_walking(name, least):
    task = MiniHackTask(f"MiniHack-{name}-v0")
    with task.make(0.0) as env:
        assert sum(record(task, env, level, 0).success for level in range(8)) >= least


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("MultiRoom-N6-LavaMonsters", "f5d4bad8"),
        ("CorridorBattle-Dark", "4006c402"),
        ("River-Narrow", "2127fdc1"),
        ("Memento-F4", "9b638b6e"),
    ],
)
def test_it_demonstrates_as_in_the_first_release(name, digest):
    task = MiniHackTask(f"MiniHack-{name}-v0")
    with task.make(0.2) as env:
        labels = [record(task, env, level, 0).steps["label"].tobytes() for level in range(4)]
    assert hashlib.sha256(b"".join(labels)).hexdigest()[:8] == digest
