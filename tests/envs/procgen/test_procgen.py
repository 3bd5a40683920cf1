import itertools

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from unseen.envs import make
from unseen.envs.procgen import wheel
from unseen.envs.procgen.engine import Engine, Libenv
from unseen.envs.procgen.env import layout, new_levels
from unseen.envs.procgen.games import BOUNDS, IDLE, normalized
from unseen.errors import UnseenError
from unseen.in_context.procgen.planner import Planner


@pytest.mark.parametrize("game", BOUNDS)
def test_a_level_plays_as_in_a_fresh_procgen_whatever_was_played_or_tried_before(game):
    env, theirs, random = make(f"procgen-{game}"), Libenv(game, 1_000_007), np.random.default_rng(0)
    engine = env.get_wrapper_attr("engine")
    env.reset(seed=3)
    env.step(1)
    frame, _ = env.reset(seed=1_000_007)
    for action in random.integers(15, size=150).tolist():
        assert np.array_equal(frame, theirs.frame)
        snapshot = engine.save()
        engine.step(8, 5)
        engine.restore(snapshot)
        frame, reward, terminated, _, _ = env.step(action)
        assert (reward, terminated) == theirs.act(action)
        if terminated:
            break


def test_the_last_frame_shows_the_end_and_not_the_next_episodes_start():
    env, theirs = make("procgen-maze"), Libenv("maze", 1)
    first, _ = env.reset(seed=1)
    planner, terminated = Planner(env.get_wrapper_attr("engine")), False
    while not terminated:
        last, reward, terminated, _, info = env.step(action := planner.act())
        theirs.act(action)
    assert (reward, info["success"]) == (10, True)
    assert np.array_equal(theirs.frame, first)
    assert 0 < (last != first).any(2).mean() < 0.05  # The mouse has moved, and the cheese is gone.


def test_the_games_own_limit_truncates():
    env = make("procgen-maze")
    env.reset(seed=1)
    assert [env.step(IDLE)[2:4] for _ in range(500)] == [(False, False)] * 499 + [(False, True)]


def test_it_keeps_to_gymnasiums_rules_and_names_a_bad_level():
    check_env(make("procgen-climber").unwrapped, skip_render_check=True)
    with pytest.raises(UnseenError, match="whole number from 0"):
        make("procgen-climber").reset(seed=2**31)


def test_a_level_that_two_seeds_share_is_not_new():
    engine = Engine("maze")
    layouts = [layout(engine, level) for level in range(60)]
    first, second = next(pair for pair in itertools.combinations(range(60), 2) if layouts[pair[0]] == layouts[pair[1]])
    twins = {level for level in range(60) if layouts[level] == layouts[first]}
    assert second in twins
    assert set(new_levels("procgen-maze", range(60), range(first, first + 1))) == set(range(60)) - twins
    assert list(new_levels("procgen-starpilot", range(30, 60), range(30))) == list(range(30, 60))


def test_returns_are_normalized_by_the_published_bounds():
    assert [normalized("procgen-ninja", score) for score in (3.5, 6.75, 10)] == [0, 0.5, 1]


def test_a_wheel_with_the_wrong_checksum_replaces_nothing(tmp_path):
    (tmp_path / wheel._FILE).write_text("not a wheel")
    with pytest.raises(UnseenError, match="checksum is wrong"):
        wheel.install(tmp_path)
    assert (wheel.FOLDER / "procgen/data/prebuilt/libenv.so").exists()


@pytest.mark.parametrize("game", ["bigfish", "plunder"])
def test_levels_that_start_alike_are_told_apart_by_what_comes(game):
    assert len(list(new_levels(f"procgen-{game}", range(1000, 1100), range(1000)))) >= 98
    assert list(new_levels(f"procgen-{game}", range(990, 1000), range(1000))) == []
