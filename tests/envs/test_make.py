import inspect
import os
import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from unseen.envs import make
from unseen.envs.minihack_env import build_game
from unseen.errors import UnseenError

ROOMS, MAZE, LABYRINTH = (f"MiniHack-{name}-v0" for name in ("MultiRoom-N6", "MazeWalk-15x15", "Labyrinth-Small"))
NORTH, EAST, SOUTH, WEST = range(4)


def digests(tasks, levels):
    """A digest of all that is seen in 40 fixed moves on each level. It also runs alone, in another process."""
    import hashlib

    from unseen.envs import make

    found = {}
    for task in tasks:
        with make(task, sticky=0.3) as env:
            for level in levels:
                observation, digest = env.reset(seed=level)[0], hashlib.sha256()
                for step in range(40):
                    digest.update(b"".join(array.tobytes() for array in observation.values()))
                    observation, _, terminated, truncated, _ = env.step(step // 3 % 8)
                    if terminated or truncated:
                        break
                found[task, level] = digest.hexdigest()
    return sorted(found.items())


def test_a_level_is_the_same_in_every_process_and_in_any_order():
    others = ["MultiRoom-N2-Monster", "SimpleCrossingS9N2", "LavaCrossingS11N5", "Memento-F2", "HideNSeek"]
    tasks = [ROOMS, MAZE, *(f"MiniHack-{name}-v0" for name in others)]
    program = f"{inspect.getsource(digests)}\nprint(digests({tasks[::-1]}, [2_000_000, 7, 7, 0]))"
    environment = os.environ | {"PYTHONHASHSEED": "123", "TZ": "Pacific/Kiritimati"}
    there = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    here = digests(tasks, [0, 7, 2_000_000])
    assert there.stdout.strip() == str(here)
    assert len({digest for _, digest in here}) == len(here)


@pytest.mark.parametrize(("task", "place"), [(ROOMS, [37, 12]), (MAZE, [44, 7])])
def test_level_numbers_keep_their_meaning(task, place):
    with make(task) as env:
        assert env.reset(seed=5)[0]["blstats"][:2].tolist() == place


@pytest.mark.filterwarnings("ignore:.*(unwrapped version|not having a spec)")
def test_it_follows_gymnasiums_rules():
    with make(MAZE, sticky=0.1) as env:
        check_env(env)


def test_observations_are_not_overwritten_by_the_next_step():
    with make(LABYRINTH) as env:
        first, _ = env.reset(seed=0)
        second, *_ = env.step(SOUTH)
    assert second["blstats"][1] == first["blstats"][1] + 1


def test_bumps_cost_a_hundredth_and_the_step_limit_truncates():
    with make(LABYRINTH) as env:
        env.reset(seed=0)
        steps = [env.step(NORTH) for _ in range(400)]
        assert [step[1] for step in steps] == [-0.01] * 400
        assert [step[2:4] for step in steps] == [(False, False)] * 399 + [(False, True)]
        with pytest.raises(gym.error.ResetNeeded):
            env.step(NORTH)


def repeats(env, episode):
    """Whether each step stuck. The action chosen always differs from the last one executed."""
    env.reset(seed=0, options={"episode": episode})
    executed = [env.step(NORTH)[4]["executed_action"]]
    for _ in range(300):
        executed.append(env.step(EAST if executed[-1] == NORTH else NORTH)[4]["executed_action"])
    assert executed[0] == NORTH
    return np.diff(executed) == 0


@pytest.mark.parametrize("sticky", [0.0, 0.1, 0.3, 1.0])
def test_actions_stick_at_the_stated_rate(sticky):
    with make(LABYRINTH, sticky=sticky) as env:
        stuck = np.concatenate([repeats(env, episode) for episode in range(20)])
    assert abs(stuck.mean() - sticky) <= 3.5 * np.sqrt(sticky * (1 - sticky) / len(stuck))


def test_a_stuck_action_is_what_the_game_receives():
    with make(LABYRINTH, sticky=1.0) as env:
        start = env.reset(seed=0)[0]["blstats"][1]
        env.step(SOUTH)
        assert env.step(NORTH)[0]["blstats"][1] == start + 2


def test_each_episode_of_a_level_sticks_in_its_own_repeatable_way():
    with make(LABYRINTH, sticky=0.3) as env:
        assert (repeats(env, 1) == repeats(env, 1)).all()
        assert (repeats(env, 1) != repeats(env, 2)).any()


@pytest.mark.parametrize("typed", ["MiniHack-Labyrinth-Smal-v0", "Labyrinth-Small", "minihack-labyrinth-small-v0"])
def test_an_unknown_task_suggests_the_real_one(typed):
    with pytest.raises(UnseenError, match=f"Did you mean '{LABYRINTH}'"):
        make(typed)


def test_bad_values_are_refused():
    with pytest.raises(UnseenError, match="between 0 and 1"):
        make(MAZE, sticky=1.5)
    with make(MAZE) as env:
        with pytest.raises(UnseenError, match="whole number"):
            env.reset(seed=-1)
        env.reset(seed=0)
        with pytest.raises(ValueError, match="outside"):
            env.step(-1)


@pytest.mark.parametrize(
    "name",
    ["Labyrinth-Small", "MazeWalk-9x9", "MultiRoom-N2-Monster", "CorridorBattle-Dark", "LavaCrossingS9N2", "Room-5x5"],
)
def test_remembered_bumps_and_short_steps_give_what_the_game_itself_gives(name):
    random = np.random.default_rng(0)
    with make(f"MiniHack-{name}-v0") as env, closing(build_game(f"MiniHack-{name}-v0")) as game:
        for level in range(4):
            env.reset(seed=level)
            game.start_level(level)
            done = False
            while not done:
                action = int(random.choice(8, p=[0.4, 0.3, *[0.05] * 6]))
                ours, reward, terminated, truncated, _ = env.step(action)
                theirs, expected, done, _, _ = game.step(action)
                assert (reward, terminated or truncated) == (expected, done)
                assert all(np.array_equal(ours[key], theirs[key]) for key in ours)


def test_mementos_trap_ends_the_episode_as_a_failure():
    endings = set()
    with make("MiniHack-Memento-Short-F2-v0") as env:
        for level in range(8):
            env.reset(seed=level)
            for action in [EAST] * 7 + [NORTH] * 3 + [EAST] * 30:
                _, reward, terminated, _, info = env.step(action)
                if terminated:
                    endings.add((round(reward), info["success"]))
                    break
    assert endings == {(1, True), (-1, False)}
