import numpy as np
import pytest

from unseen.envs.tasks import make_navigation
from unseen.errors import UnseenError
from unseen.in_context.demonstrations import demonstrate, record
from unseen.in_context.minihack.states import CROP, MOVES, STONE, state_of

ROOMS, MAZE, LABYRINTH = (f"MiniHack-{name}-v0" for name in ("MultiRoom-N6", "MazeWalk-15x15", "Labyrinth-Small"))


@pytest.mark.parametrize("task", [ROOMS, MAZE, LABYRINTH])
def test_the_expert_solves_every_level_without_a_bump(task):
    with make_navigation(task, 0.0) as env:
        episodes = [record(env, task, level, 0) for level in range(15)]
    assert [(episode.success, episode.steps["reward"].sum()) for episode in episodes] == [(True, 1.0)] * 15
    assert len({episode.layout for episode in episodes}) == (1 if task == LABYRINTH else 15)


def test_moves_are_numbered_as_the_game_numbers_them():
    with make_navigation(MAZE, 0.0) as env:
        steps = [record(env, MAZE, level, 0).steps for level in range(5)]
    for episode in steps:
        assert (np.diff(episode["status"][:, :2], axis=0) == np.array(MOVES)[episode["action"][:-1]]).all()
    assert {action for episode in steps for action in episode["action"]} == set(range(8))


def test_only_detours_leave_the_experts_advice(dataset):
    for detours, (least, most) in {False: (0, 0), True: (0.1, 0.5)}.items():
        steps = [dataset[i].steps for i in np.flatnonzero(dataset.index["detours"] == detours)]
        assert least <= np.concatenate([each["action"] != each["label"] for each in steps]).mean() <= most


def test_demonstrations_of_a_level_differ_but_share_its_layout():
    with make_navigation(ROOMS, 0.3) as env:
        shown = demonstrate(env, ROOMS, 3, 3, seed=0)
    assert len({episode.steps["executed"].tobytes() for episode in shown}) == 3
    assert len({episode.layout for episode in shown}) == 1


def test_a_level_that_the_expert_cannot_solve_is_named():
    with make_navigation(LABYRINTH, 1.0) as env, pytest.raises(UnseenError, match=r"solved level 4 .* 0 times"):
        demonstrate(env, LABYRINTH, 4, 1, seed=0)


@pytest.mark.parametrize(("x", "y"), [(0, 0), (78, 20), (40, 2), (30, 10)])
def test_the_view_is_centred_on_the_player_and_padded_with_rock(x, y):
    glyphs = np.arange(21 * 79, dtype=np.int16).reshape(21, 79)
    state = state_of({"glyphs": glyphs, "blstats": np.array([x, y] + [0] * 25), "message": np.zeros(256, np.uint8)})
    assert (state["glyphs"] == np.pad(glyphs, CROP // 2, constant_values=STONE)[y : y + CROP, x : x + CROP]).all()
