import numpy as np
import pytest

from unseen.config.seeds import seed_levels
from unseen.explore.replays import replay
from unseen.in_context.agents import Context, EpisodeAgent
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.scripts import SCRIPTS, homing
from unseen.in_context.minihack.states import FLOOR, WALLS
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.play import score

ROOMS, MAZE, LABYRINTH = (
    MiniHackTask(f"MiniHack-{name}-v0") for name in ("MultiRoom-N6", "MazeWalk-15x15", "Labyrinth-Small")
)


@pytest.mark.parametrize("agent", ["homing", "hashmap", "nearest"])
def test_lookup_replays_a_deterministic_level_and_is_lost_without_a_demonstration(agent):
    shown = demonstrations_for(LABYRINTH, range(2), 1, 0.0, 0)
    rows = score(SCRIPTS[agent].agent(), LABYRINTH, shown, 1, 0.0, 0)
    assert [(row["return"], row["steps"]) for row in rows] == [(1.0, len(shown[level][0])) for level in shown]
    (lost,) = score(SCRIPTS[agent].agent(), LABYRINTH, {0: []}, 1, 0.0, 0)
    assert (lost["success"], lost["steps"], lost["shots"]) == (0, 400, 0)


def test_homing_takes_the_latest_action_on_the_path_and_heads_for_the_path_elsewhere():
    north, east, south, west, north_east, south_east, _, north_west = range(8)
    steps = {"status": np.array([[5, 5], [6, 5], [5, 5], [5, 6]]), "action": np.array([east, west, south, south])}
    act = homing(Context(MAZE, [Episode(MAZE.name, 0, True, steps)], np.random.default_rng(0), None))
    glyphs = np.full((21, 79), FLOOR, np.int16)  # A room's floor,
    glyphs[11, 4:7] = WALLS[2]  # with a wall north of (5, 12).

    def move_at(*place):
        return act({"glyphs": glyphs, "blstats": np.array([*place] + [0] * 25), "message": np.zeros(256, np.uint8)})

    places = (5, 5), (5, 5), (6, 5), (9, 5), (2, 1), (5, 9), (5, 12)
    assert [move_at(*place) for place in places] == [south, south, west, west, south_east, north, east]
    assert [move_at(5, 9), move_at(5, 9)] == [north_east, north_west]  # It does not repeat a move that led back here.


def test_scores_do_not_depend_on_the_batch_and_replay_exactly(monkeypatch):
    shown = demonstrations_for(MAZE, range(4), 1, 0.3, 0)
    together = score(SCRIPTS["hashmap"].agent(), MAZE, shown, 2, 0.3, 0)
    monkeypatch.setattr(EpisodeAgent, "most_at_once", lambda agent, shown_steps: 3)
    assert score(SCRIPTS["hashmap"].agent(), MAZE, shown, 2, 0.3, 0) == together
    for row in together:
        again = replay(MAZE.name, row["level"], row["executed"])
        assert (again.reward, again.success) == (pytest.approx(row["return"]), row["success"])


def test_an_agent_does_not_get_the_sticky_draws_of_its_demonstration():
    shown = demonstrations_for(LABYRINTH, range(3), 1, 0.3, 0)
    for row in score(SCRIPTS["expert"].agent(), LABYRINTH, shown, 1, 0.3, 0):
        assert row["executed"] != "".join(map(str, shown[row["level"]][0].steps["executed"]))


def test_test_levels_are_other_maps_than_training_levels(dataset):
    trained = set(map(ROOMS.layout, dataset))
    held_out = demonstrations_for(ROOMS, seed_levels("test", 0)[:20], 1, 0.1, 0)
    assert not trained & {ROOMS.layout(episodes[0]) for episodes in held_out.values()}
    assert ROOMS.layout(demonstrations_for(ROOMS, range(1), 1, 0.1, 0)[0][0]) in trained
