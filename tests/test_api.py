import importlib
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from local_runs import collect, perform

import unseen
from unseen.cli.main import main
from unseen.errors import UnseenError
from unseen.in_context.agents import BASELINES
from unseen.in_context.checkpoints import build_model, save_checkpoint
from unseen.in_context.evaluation import EvaluationRun, EvaluationSpec, read_scores
from unseen.in_context.minihack.task import MiniHackTask

MAZE, COLUMNS = "MiniHack-MazeWalk-9x9-v0", ["agent", "task", "level", "shots", "episode", "return", "success", "steps"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown_to(task, levels, **options):
    """The actions of the demonstrations that each episode is given."""
    seen = []

    class Spy:
        def __init__(self, demonstrations, rng):
            seen.append([each["action"].tolist() for each in demonstrations])

        def act(self, state):
            return 0

    assert set(unseen.evaluate(Spy, task, levels, episodes=1, **options)["agent"]) == {"Spy"}
    return seen


def test_there_is_a_row_for_each_episode_and_a_lookup_needs_its_demonstration():
    table = unseen.evaluate(unseen.load_agent("hashmap"), MAZE, range(3, 5), shots=[1, 0], episodes=2, sticky=0)
    assert list(table) == COLUMNS and table.index.tolist() == list(range(8))
    assert table[["shots", "level", "episode"]].to_numpy().tolist() == [
        [shots, level, episode] for shots in (0, 1) for level in (3, 4) for episode in (0, 1)
    ]
    assert table.query("shots == 1")["return"].tolist() == [1] * 4
    assert table.query("shots == 0")["return"].max() < 1


@pytest.mark.parametrize("demonstrations", ["same_level", "other_levels"])
def test_the_command_writes_the_same_rows_and_has_the_same_defaults(demonstrations):
    command = f"evaluate --agent nearest --task {MAZE} --levels 0:2 --demonstrations {demonstrations} --out a.csv"
    assert main(command.split()) == 0
    table = unseen.evaluate("nearest", MAZE, range(2), demonstrations=demonstrations)
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), table, atol=1e-4)
    assert (table["return"].min() > 0.9) == (demonstrations == "same_level")


@pytest.mark.parametrize("task", [MAZE, "procgen-maze"])
def test_other_levels_are_the_next_ones_whichever_levels_are_played(task):
    _, (second,), (third,) = shown_to(task, range(3))
    assert shown_to(task, range(1), shots=2, demonstrations="other_levels") == [[second, third]]
    assert shown_to(task, [1, 0], demonstrations="other_levels") == [[second], [third]]


def test_a_dataset_also_gives_demonstrations_of_other_levels_and_wraps_round(tmp_path):
    stored = collect(tmp_path / "shown", MiniHackTask(MAZE), range(3), episodes=1, sticky=0.0)
    first, second, third = (episode.steps["action"].tolist() for episode in stored)
    shown = shown_to(MAZE, range(4), demonstrations="other_levels", dataset=stored.path)
    assert shown == [[second], [third], [first], [first]]


def test_an_edited_level_is_played_anew_in_the_same_process(tmp_path):
    def steps(length):
        end = length - 1
        (tmp_path / "row.des").write_text(
            f"MAZE: \"row\", ' '\nGEOMETRY: center, center\nMAP\n{'.' * length}\nENDMAP\n"
            f'REGION: (0,0,{end},0), lit, "ordinary"\nBRANCH: (0,0,0,0), (1,0,1,0)\nSTAIR: ({end},0), down\n'
        )
        spec = EvaluationSpec(MiniHackTask("row.des"), 0, "validation", 1, 1, 0.0)
        scores = read_scores(perform(EvaluationRun("hashmap", BASELINES["hashmap"], 1, spec), tmp_path / "a.json"))
        played = unseen.evaluate("hashmap", "row.des", [0], episodes=1, sticky=0.0)
        return played["steps"].item(), scores["episodes"][0]["steps"], len(scores["advice"]["1000000"][0])

    assert [steps(4), steps(7)] == [(3, 3, 3), (6, 6, 6)]


def test_a_task_with_one_map_has_no_other_level():
    with pytest.raises(UnseenError, match="found no other map"):
        unseen.evaluate("hashmap", "MiniHack-Room-5x5-v0", range(1), demonstrations="other_levels")


def test_an_agent_may_import_its_neighbours(root, tmp_path):
    shutil.copy(root / "custom/follower.py", tmp_path / "my_neighbour.py")
    (tmp_path / "mine.py").write_text("from my_neighbour import Follower\nclass Mine(Follower): ...\n")
    table = unseen.evaluate(unseen.load_agent("mine.py:Mine"), MAZE, range(2), episodes=1, sticky=0)
    assert table[["agent", "return"]].to_numpy().tolist() == [["Mine", 1]] * 2


@pytest.mark.slow
def test_a_trained_name_is_the_workspaces_checkpoint_for_the_seed(root, smoke, tmp_path):
    shutil.copy(root / "params.yaml", tmp_path)
    with pytest.raises(
        UnseenError, match=r"Add `paper` to headline\.also_trained in params\.yaml, and run `dvc repro train`"
    ):
        unseen.load_agent("paper")
    folder = tmp_path / "artifacts/train/transformer/seed-1"
    save_checkpoint(folder, "transformer", build_model(smoke.headline.transformer), {"key": "k"}, {})
    by_name, by_path = (
        unseen.evaluate(unseen.load_agent(source), "MiniHack-Room-5x5-v0", range(1), episodes=1, seed=1)
        for source in ("transformer", folder / "config.json")
    )
    pd.testing.assert_frame_equal(by_name, by_path)
    with pytest.raises(UnseenError, match="not trained here for seed 0"):
        unseen.evaluate("transformer", MAZE, range(1))
    with pytest.raises(UnseenError, match="dvc repro procgen_train"):
        unseen.evaluate("transformer", "procgen-maze", range(1), seed=1)
    (folder / "model.safetensors").write_bytes(b"")
    with pytest.raises(UnseenError, match="missing or damaged"):
        unseen.load_agent(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agent": "hashmpa"}, "Did you mean 'hashmap'?"),
        ({"agent": "retrieval"}, "retrieval does not play MiniHack"),
        ({"agent": 3}, "an agent is a name, a path or a class"),
        ({"task": None}, "task should be"),
        ({"levels": 20}, "levels should be one or more whole numbers, such as range(20)"),
        ({"levels": range(0)}, "levels should be one or more"),
        ({"levels": range(-1, 1)}, "each of levels should be a whole number from 0 up, not -1"),
        ({"shots": [0.5]}, "each of shots should be a whole number"),
        ({"episodes": 0}, "episodes should be a whole number from 1 up"),
        ({"sticky": float("nan")}, "sticky should be a probability"),
        ({"demonstrations": "other_level"}, "Choose from: same_level, other_levels"),
        ({"seed": -1}, "seed should be a whole number from 0 up"),
    ],
)
def test_a_bad_argument_is_named(change, message):
    with pytest.raises(UnseenError) as raised:
        unseen.evaluate(**{"agent": "random", "task": MAZE, "levels": range(1)} | change)
    assert message in str(raised.value)


ROW = """MAZE: "row", ' '
GEOMETRY: center, center
MAP
.......
ENDMAP
BRANCH: (0,0,0,0), (1,0,1,0)
STAIR: (6,0), down
"""


class East:
    def act(self, state):
        return 1


def test_an_expert_may_be_a_class_with_no_init_or_a_script(tmp_path):
    (level := tmp_path / "row.des").write_text(ROW)
    assert shown_to(level, [0], sticky=0.0, expert=East) == [[[1] * 6]]
    assert len(shown_to(level, [0], sticky=0.0, expert="random")[0][0]) > 6
    with pytest.raises(UnseenError, match="should take `demonstrations` and `rng`, or no argument"):
        unseen.evaluate("hashmap", level, [0], expert=type("Odd", (East,), {"__init__": lambda self, one: None}))


def test_a_dataset_of_another_version_of_a_level_is_refused_and_so_is_an_edited_one(tmp_path):
    (level := tmp_path / "row.des").write_text(ROW)
    data = unseen.collect(level, [0], "data", East, 1, 0)
    assert shown_to(level, [0], dataset=data) == [[[1] * 6]]
    level.write_text(ROW.replace("(6,0)", "(5,0)"))
    with pytest.raises(UnseenError, match="recorded in another version of the task"):
        shown_to(level, [0], dataset=data)
    level.write_text(ROW)
    np.save(data / "action.npy", np.zeros(6, np.uint8))
    for use in (lambda: shown_to(level, [0], dataset=data), lambda: unseen.train(data)):
        with pytest.raises(UnseenError, match="has changed since it was written"):
            use()


@pytest.mark.parametrize(("shots", "recorded"), [(10_000, 0), (1000, 5)])
@pytest.mark.slow
def test_shots_that_cannot_fit_are_refused_before_they_are_recorded(tmp_path, shots, recorded):
    (level := tmp_path / "row.des").write_text(ROW.replace(".......", "." * 11).replace("(6,0)", "(10,0)"))
    started = []
    with pytest.raises(UnseenError, match=f"a {shots}-shot context.* steps or more, and this model has room for 3192"):
        expert = type("Counted", (East,), {"__init__": lambda self: started.append(1)})
        unseen.evaluate("transformer", level, range(20), shots, expert=expert)
    assert len(started) == recorded


def test_a_folder_that_cannot_be_written_is_refused_before_any_play(capsys):
    importlib.import_module("unseen.cli.play")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o555)
        os.seteuid((user := os.geteuid()) or 65534)  # Root may write anywhere.
        try:
            assert main(f"evaluate --agent random --task {MAZE} --levels 0:1 --out {folder}/a.csv".split()) == 1
        finally:
            os.seteuid(user)
    said = capsys.readouterr()
    assert not said.out and said.err.startswith(f"unseen: cannot write in {folder}: Permission denied.")
