import numpy as np
import pytest

from unseen.errors import UnseenError
from unseen.in_context.demonstrations import demonstrate, record
from unseen.in_context.minihack.states import MOVES
from unseen.in_context.minihack.task import MiniHackTask

ROOMS, MAZE, LABYRINTH = (
    MiniHackTask(f"MiniHack-{name}-v0") for name in ("MultiRoom-N6", "MazeWalk-15x15", "Labyrinth-Small")
)


@pytest.mark.parametrize("task", [ROOMS, MAZE, LABYRINTH])
def test_the_expert_solves_every_level_without_a_bump(task):
    with task.make(0.0) as env:
        episodes = [record(task, env, level, 0) for level in range(15)]
    assert [(episode.success, episode.steps["reward"].sum()) for episode in episodes] == [(True, 1.0)] * 15
    assert len({task.layout(episode) for episode in episodes}) == (1 if task == LABYRINTH else 15)


def test_moves_are_numbered_as_the_game_numbers_them():
    with MAZE.make(0.0) as env:
        steps = [record(MAZE, env, level, 0).steps for level in range(5)]
    for episode in steps:
        assert (np.diff(episode["status"][:, :2], axis=0) == np.array(MOVES)[episode["action"][:-1]]).all()
    assert {action for episode in steps for action in episode["action"]} == set(range(8))


def test_only_detours_leave_the_experts_advice(dataset):
    for detours, (least, most) in {False: (0, 0), True: (0.1, 0.5)}.items():
        steps = [dataset[i].steps for i in np.flatnonzero(dataset.index["detours"] == detours)]
        assert least <= np.concatenate([each["action"] != each["label"] for each in steps]).mean() <= most


def test_demonstrations_of_a_level_differ_but_share_its_layout():
    with ROOMS.make(0.3) as env:
        shown = demonstrate(ROOMS, env, 3, 3, seed=0)
    assert len({episode.steps["executed"].tobytes() for episode in shown}) == 3
    assert len({ROOMS.layout(episode) for episode in shown}) == 1


def test_a_level_that_the_expert_cannot_solve_is_named():
    with LABYRINTH.make(1.0) as env, pytest.raises(UnseenError, match=r"solved level 4 .* 0 times"):
        demonstrate(LABYRINTH, env, 4, 1, seed=0)


@pytest.mark.parametrize(("name", "maps"), [("Memento-F2", 2), ("Memento-F4", 4)])
def test_memento_has_one_map_for_each_cue(name, maps):
    task = MiniHackTask(f"MiniHack-{name}-v0")
    with task.make(0.2) as env:
        assert len({task.layout(demonstrate(task, env, level, 1, 0)[0]) for level in range(16)}) == maps
