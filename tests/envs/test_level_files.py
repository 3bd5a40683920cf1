import re
from pathlib import Path

import numpy as np
import pytest

import unseen
from unseen.envs.minihack_env import base
from unseen.errors import UnseenError
from unseen.in_context.agents import BASELINES
from unseen.in_context.demonstrations import demonstrate
from unseen.in_context.evaluation import EvaluationRun, EvaluationSpec
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.task_lists import check_tasks


@pytest.fixture
def text(root):
    return (root / "custom/zigzag.des").read_text()


def views(path):
    with unseen.envs.make(path, 0.1) as env:
        return np.stack([env.reset(seed=level)[0]["chars"] for level in range(4)])


def test_the_example_is_played_as_drawn_and_has_several_levels(root):
    task = MiniHackTask(str(root / "custom/zigzag.des"))
    with task.make(0.0) as env:
        episodes = [demonstrate(task, env, level, 1, 0)[0] for level in range(4)]
    assert len({task.layout(each) for each in episodes}) > 1
    assert all(8 <= np.ptp(each.steps["status"][:, 0]) + 1 <= 13 for each in episodes)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("my level.DES", lambda text: text.encode("utf-8-sig")),
        ("crlf.des", lambda text: text.replace("\n", "\r\n").encode()),
        ("spaces.des", lambda text: text.replace("\n", " \t \n").encode()),
        ("bare.des", lambda text: f"# café {{{{\n{text.rstrip()}".replace('"zigzag"', '"../other"').encode()),
    ],
)
def test_a_level_is_the_same_however_it_is_saved(root, text, tmp_path, name, save):
    (tmp_path / name).write_bytes(save(text))
    np.testing.assert_array_equal(views(tmp_path / name), views(root / "custom/zigzag.des"))


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda text: text.encode("utf-16"), "is not UTF-8"),
        (lambda text: b"", "should hold one level"),
        (lambda text: text.lower().encode(), "in capitals"),
        (lambda text: (text * 2).encode(), "should hold one level"),
        (lambda text: text.replace("STAIR", "stair").encode(), "line 16"),
        (lambda text: (text + "#" * 100_000).encode(), "larger than 100,000 bytes"),
        (lambda text: (text + "IF [50%] {\n" * 13 + "}\n" * 13).encode(), "deeper than 12"),
    ],
)
def test_a_bad_level_is_refused_by_name(text, tmp_path, save, message):
    (path := tmp_path / "bad.des").write_bytes(save(text))
    with pytest.raises(UnseenError, match=f"(?s){re.escape(str(path))}.*{message}"):
        unseen.envs.make(str(path))


def test_stored_scores_are_out_of_date_once_the_file_changes(text, tmp_path):
    (path := tmp_path / "mine.des").write_text(text)
    spec = EvaluationSpec(MiniHackTask(str(path)), 0, "validation", 1, 1, 0.0)
    before = (run := EvaluationRun("random", BASELINES["random"], 0, spec)).key
    path.write_text(text.replace("lit", "unlit"))
    assert run.key != before


CORRIDOR = """MAZE: "corridor", ' '
GEOMETRY: center, center
MAP
......
ENDMAP
REGION: (0,0,5,0), lit, "ordinary"
BRANCH: (0,0,0,0), (5,0,5,0)
STAIR: (5,0), down
"""


@pytest.mark.parametrize("trap", ["trap door", "hole", "level teleport"])
def test_an_episode_that_leaves_the_level_is_lost(tmp_path, trap):
    (path := tmp_path / "fall.des").write_text(f'{CORRIDOR}TRAP: "{trap}", (2,0)\n')
    fell = 0
    with unseen.envs.make(str(path)) as env:
        for level in range(8):
            env.reset(seed=level)
            for _ in range(8):
                observation, reward, ended, _, info = env.step(1)
                if away := observation["blstats"][12] > 1:
                    assert (ended, info["success"], reward) == (True, False, 0)
                fell += away
                if ended:
                    break
    assert fell >= 4


def test_a_level_without_stairs_down_is_refused(tmp_path):
    (path := tmp_path / "ladder.des").write_text(CORRIDOR.replace("STAIR", "# STAIR: down\nLADDER"))
    with pytest.raises(UnseenError, match="no stairs down"):
        unseen.envs.make(str(path))


def test_a_copy_of_a_test_level_cannot_be_trained_on(root, text, tmp_path):
    test = {"test": [str(root / "custom/zigzag.des"), "MiniHack-Corridor-R2-v0"]}
    (mine := tmp_path / "mine.des").write_text(CORRIDOR)
    check_tasks(MiniHackTask, {"training": [str(mine)]}, test)
    theirs = (Path(base.PATH_DAT_DIR) / "corridor2.des").read_text()
    for copy in ("# My own.\n" + text.replace("zigzag", "mine").replace("$far", "$end"), theirs):
        mine.write_text(copy)
        with pytest.raises(UnseenError, match=r"is also in training, as .*mine\.des"):
            check_tasks(MiniHackTask, {"training": [str(mine)]}, test)
