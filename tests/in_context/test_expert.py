import pytest

from unseen.envs.tasks import make_navigation
from unseen.in_context.demonstrations import record
from unseen.in_context.expert import first_moves, pushes
from unseen.in_context.terrain import BLOCKED, BOULDER, FLOOR, HEIGHT, LAVA, WATER, WIDTH

EAST, SOUTH_EAST = 1, 5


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
    assert first_moves(cells, places["@"], [places[">"]]) == moves


def test_it_walks_around_feared_cells_and_knows_when_there_is_no_way():
    cells, places = drawn("@x>#?", "#.#")
    assert sorted(first_moves(cells, places["@"], [places[">"]])) == [EAST, SOUTH_EAST]
    assert first_moves(cells, places["@"], [places[">"]], {places["x"]}) == [SOUTH_EAST]
    assert first_moves(cells, places["@"], [places["?"]]) == []


def test_a_boulder_is_pushed_only_from_open_ground_behind_it():
    cells, places = drawn("@0..W")
    assert list(pushes(cells, [places["W"]])) == [(places["@"], EAST)]
    cells, places = drawn("#0..W")
    assert list(pushes(cells, [places["W"]])) == []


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
    task = f"MiniHack-{name}-v0"
    with make_navigation(task, 0.0) as env:
        assert sum(record(env, task, level, 0).success for level in range(8)) >= least
