import dataclasses

import numpy as np
import pytest

from unseen.config.loading import PROFILES, load_params
from unseen.config.seeds import SPLITS, seed_levels
from unseen.errors import UnseenError
from unseen.explore.replays import replay
from unseen.in_context import rollouts
from unseen.in_context.agents import Context, homing_player
from unseen.in_context.minihack.states import STONE
from unseen.in_context.episodes import Episode
from unseen.in_context.evaluation import action_accuracy, from_other_levels, make_agent
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.play import score
from unseen.in_context.minihack.headline import check_headline
from unseen.in_context.minihack.study import check_minihack

ROOMS, MAZE, LABYRINTH = (f"MiniHack-{name}-v0" for name in ("MultiRoom-N6", "MazeWalk-15x15", "Labyrinth-Small"))


@pytest.mark.parametrize("agent", ["homing", "hashmap", "nearest"])
def test_lookup_replays_a_deterministic_level_and_is_lost_without_a_demonstration(agent):
    shown = demonstrations_for(LABYRINTH, range(2), 1, 0.0, 0)
    rows = score(*make_agent(agent), LABYRINTH, shown, 1, 0.0, 0)
    assert [(row["return"], row["steps"]) for row in rows] == [(1.0, len(shown[level][0])) for level in shown]
    (lost,) = score(*make_agent(agent), LABYRINTH, {0: []}, 1, 0.0, 0)
    assert (lost["success"], lost["steps"], lost["shots"]) == (0, 400, 0)


def test_homing_takes_the_latest_action_on_the_path_and_heads_for_the_path_elsewhere():
    north, east, south, west, north_east, south_east, _, north_west = range(8)
    steps = {"status": np.array([[5, 5], [6, 5], [5, 5], [5, 6]]), "action": np.array([east, west, south, south])}
    act = homing_player(Context([Episode(MAZE, 0, True, steps)], np.random.default_rng(0)))
    glyphs = np.full((21, 79), STONE + 19, np.int16)  # A room's floor,
    glyphs[11, 4:7] = STONE + 2  # with a wall north of (5, 12).

    def move_at(*place):
        return act({"glyphs": glyphs, "blstats": np.array([*place] + [0] * 25), "message": np.zeros(256, np.uint8)})

    places = (5, 5), (5, 5), (6, 5), (9, 5), (2, 1), (5, 9), (5, 12)
    assert [move_at(*place) for place in places] == [south, south, west, west, south_east, north, east]
    assert [move_at(5, 9), move_at(5, 9)] == [north_east, north_west]  # It does not repeat a move that led back here.


def test_scores_do_not_depend_on_the_batch_and_replay_exactly(monkeypatch):
    shown = demonstrations_for(MAZE, range(4), 1, 0.3, 0)
    together = score(*make_agent("hashmap"), MAZE, shown, 2, 0.3, 0)
    monkeypatch.setattr(rollouts, "_BATCH_WITHOUT_MODEL", 3)
    assert score(*make_agent("hashmap"), MAZE, shown, 2, 0.3, 0) == together
    for row in together:
        again = replay(MAZE, row["level"], row["executed"])
        assert (again.reward, again.success) == (pytest.approx(row["return"]), row["success"])


def test_an_agent_does_not_get_the_sticky_draws_of_its_demonstration():
    shown = demonstrations_for(LABYRINTH, range(3), 1, 0.3, 0)
    for row in score(*make_agent("expert"), LABYRINTH, shown, 1, 0.3, 0):
        assert row["executed"] != "".join(map(str, shown[row["level"]][0].steps["executed"]))


def test_action_accuracy_counts_only_actions_shown_in_the_same_state():
    (shown,), (other,) = demonstrations_for(MAZE, range(2), 1, 0.0, 0).values()
    actions = shown.steps["action"].copy()
    actions[-3:] = (actions[-3:] + 1) % 8
    played = dataclasses.replace(shown, steps=shown.steps | {"action": actions})
    assert action_accuracy(played, [shown]) == pytest.approx(1 - 3 / len(shown))
    assert action_accuracy(shown, [other, shown]) == 1
    assert action_accuracy(shown, [other]) < 0.2


def test_another_level_means_another_map():
    mazes = from_other_levels(demonstrations_for(MAZE, range(3), 1, 0.1, 0), [], 0.1, 0)
    assert {level: episodes[0].level for level, episodes in mazes.items()} == {0: 1, 1: 2, 2: 0}
    one_map = demonstrations_for(LABYRINTH, range(3), 1, 0.1, 0)
    assert {each[0].task for each in from_other_levels(one_map, [LABYRINTH, MAZE], 0.1, 0).values()} == {MAZE}


@pytest.mark.parametrize("profile", PROFILES)
def test_train_validation_and_test_levels_are_disjoint(root, profile):
    params = load_params(root / "params.yaml", profile)
    blocks = [SPLITS["train"][: params.headline.data.levels]] + [
        seed_levels(split, seed) for split in ("validation", "test") for seed in (*params.seeds, 999)
    ]
    levels = np.concatenate(blocks)
    assert len(set(levels)) == len(levels) == params.headline.data.levels + 2000 * (len(params.seeds) + 1)
    check_headline(params.headline)
    check_minihack(params.minihack)


def test_test_levels_are_other_maps_than_training_levels(dataset):
    trained = {dataset[number].layout for number in range(len(dataset))}
    held_out = demonstrations_for(ROOMS, seed_levels("test", 0)[:20], 1, 0.1, 0)
    assert not trained & {episodes[0].layout for episodes in held_out.values()}
    assert demonstrations_for(ROOMS, range(1), 1, 0.1, 0)[0][0].layout in trained


def test_a_test_task_cannot_enter_training(smoke):
    data = dataclasses.replace(smoke.headline.data, tasks=(ROOMS, MAZE))
    with pytest.raises(UnseenError, match=f"{MAZE} is also in headline.data.tasks"):
        check_headline(dataclasses.replace(smoke.headline, data=data))
