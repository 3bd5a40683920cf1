import subprocess
import sys

import pytest
from gymnasium.utils.env_checker import check_env

import unseen
from unseen.config.story_files import is_text_game
from unseen.envs.jericho.stories import FILES, PRACTICE
from unseen.errors import UnseenError


@pytest.fixture(scope="module")
def story_env(story):
    with unseen.envs.make(story) as env:
        yield env


def test_each_known_game_is_a_text_game_and_a_level_is_not():
    assert all(map(is_text_game, [*FILES, *PRACTICE, "ZORK1", "twc-easy-test-0", "my games/Zork2.Z5"]))
    assert not any(map(is_text_game, ["twc-maze.des", "MiniHack-Room-5x5-v0", "CartPole-v1"]))


def test_a_game_of_twc_passes_the_check_and_is_won_by_its_commands(twc_outside):
    env = unseen.envs.make("twc-easy-test-0")
    check_env(env, skip_render_check=True)
    _, first = env.reset(seed=0)
    refused, reward, done, _, info = env.step("dance")
    assert (refused, reward, done, info) == ("You cannot do that now.", 0, False, first | {"moves": 1})
    total = 0
    env.action_space.seed(0)
    while not done:
        command = env.action_space.sample()
        assert command in info["admissible_commands"]
        _, reward, done, _, info = env.step(f" {command.upper()}\n")
        total += reward
    assert (total, info["success"], info["admissible_commands"]) == (info["max_score"], True, [])
    with pytest.raises(UnseenError, match=r"Call reset\(\)"):
        env.step("look")


@pytest.mark.slow
def test_a_story_passes_the_check_and_takes_only_commands(story_env):
    check_env(story_env, skip_render_check=True)
    with pytest.raises(UnseenError, match="an action is a command"):
        story_env.step(0)


@pytest.mark.slow
def test_zork_scores_the_egg_and_leaves_no_file(zork, root, tmp_path, monkeypatch):
    (tmp_path / "params.yaml").touch()
    (tmp_path / "data").symlink_to(root / "data")
    monkeypatch.chdir(tmp_path)
    with unseen.envs.make("zork1") as env:
        assert "open mailbox" in env.reset(seed=0)[1]["admissible_commands"]
        steps = [env.step(each) for each in ("north", "north", "up", "take egg", "save", "script")]
    assert ([step[1] for step in steps], steps[4][0]) == ([0, 0, 0, 5, 0, 0], "Failed.")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "params.yaml"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["twc-medium-test-5"], "a number from 0 to 4"),
        (["absent.z5"], r"absent\.z5 does not exist"),
        (["zork1", 0.1], "no sticky actions"),
        (["zork1"], "no network"),
    ],
)
def test_a_bad_game_is_named(twc_outside, offline, arguments, message):
    with pytest.raises(UnseenError, match=message):
        unseen.envs.make(*arguments)


@pytest.mark.slow
def test_a_script_with_no_guard_runs_once_or_is_told_why_not(story, tmp_path):
    (tmp_path / "script.py").write_text(
        "import functools, os, unseen\n"
        "from unseen.pipeline.executor.dispatch import run_jobs\n"
        "from unseen.pipeline.executor.settings import Executor\n"
        "from unseen.pipeline.jobs import Job\n"
        "print('begun')\n"
        f"print('max', unseen.evaluate_text('random', {str(story)!r}, 1, step_limit=2)['max_score'][0])\n"
        "run_jobs('work', [Job(functools.partial(os.mkdir, 'made'))], Executor(2))\n"
        "def mine(): ...\n"
        "run_jobs('work', [Job(mine)], Executor(2))\n"
    )
    ran = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.stdout.count("begun"), "max 2" in ran.stdout, (tmp_path / "made").is_dir()) == (1, True, True)
    assert ran.stderr.strip().endswith('under `if __name__ == "__main__":`.')
