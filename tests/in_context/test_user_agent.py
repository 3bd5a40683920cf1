import pandas as pd
import pytest

from unseen.cli.main import main


def evaluate(agent, out, task="MiniHack-MazeWalk-9x9-v0"):
    terms = "--levels 0:2 --episodes 1 --shots 1 --sticky 0".split()  # noqa: SIM905
    return main(["evaluate", "--agent", str(agent), "--task", str(task), "--out", str(out), *terms])


def test_the_example_follows_a_demonstration_of_the_example_level(root, tmp_path):
    assert evaluate(f"{root}/custom/follower.py:Follower", tmp_path / "a.csv", root / "custom/zigzag.des") == 0
    assert pd.read_csv(tmp_path / "a.csv")[["agent", "return"]].to_numpy().tolist() == [["Follower", 1]] * 2


def test_an_agent_gets_only_what_a_player_sees_and_may_play_procgen(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Replay:\n"
        "    def __init__(self, demonstrations, rng):\n"
        "        assert set(demonstrations[0]) == {'frame', 'action', 'reward'}\n"
        "        self.actions = iter(demonstrations[0]['action'])\n"
        "    def act(self, state):\n"
        "        assert list(state) == ['frame']\n"
        "        return next(self.actions)\n",
        encoding="utf-8-sig",
    )
    assert evaluate(f"{tmp_path}/mine.py:Replay", tmp_path / "a.csv", "procgen-maze") == 0
    assert pd.read_csv(tmp_path / "a.csv")["return"].tolist() == [10, 10]


@pytest.mark.parametrize(
    ("answer", "name", "message"),
    [
        ("8", ":Mine", "from 0 to 7, not 8"),
        ("1.0", ":Mine", "from 0 to 7, not 1.0"),
        ("(", ":Mine", "is not valid Python"),
        ("0", ":Mien", "Did you mean 'Mine'?"),
        ("0", "", "name the class too"),
    ],
)
def test_a_mistake_in_an_agent_is_named(tmp_path, capsys, answer, name, message):
    code = f"class Mine:\n    def __init__(self, *_): ...\n    def act(self, state): return {answer}\n"
    (tmp_path / "mine.py").write_text(code)
    assert evaluate(f"{tmp_path}/mine.py{name}", tmp_path / "a.csv") == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("place", range(3))
def test_an_agent_that_exits_fails_the_command(tmp_path, capsys, place):
    loading, making, acting = ("sys.exit()" if each == place else "pass" for each in range(3))
    (tmp_path / "mine.py").write_text(
        f"import sys\n{loading}\nclass Mine:\n"
        f"    def __init__(self, shown, rng): {making}\n    def act(self, state): {acting}\n"
    )
    line = f"evaluate --agent {tmp_path}/mine.py:Mine --task MiniHack-Room-5x5-v0 --levels 0:1 --out {tmp_path}/a.csv"
    assert main(line.split()) == 1
    assert "called sys.exit" in capsys.readouterr().err
