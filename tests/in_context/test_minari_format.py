import json
from dataclasses import replace

import minari
import numpy as np
import pytest
from local_runs import collect

import unseen
from unseen.cli.main import main
from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset
from unseen.in_context.minari_format import export_dataset, import_dataset
from unseen.in_context.minihack.headline import collect_training_set
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.procgen.task import ProcgenTask
from unseen.pipeline.workspace import Workspace
from unseen.registry import task_named

MAZE = "MiniHack-MazeWalk-9x9-v0"


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def mazes(tmp_path_factory):
    return collect(tmp_path_factory.mktemp("mazes") / "data", MiniHackTask(MAZE), range(3), 2, 1, 0.3)


def arrays(dataset):
    return {path.name: path.read_bytes() for path in dataset.path.glob("*.npy")}


def test_minari_loads_an_export_and_it_comes_back_unchanged(mazes):
    assert main(["export", str(mazes.path), "--out", "maze-v0"]) == 0
    theirs, ours = minari.load_dataset("maze-v0"), mazes[2]
    assert (theirs.total_episodes, theirs.total_steps) == (len(mazes), mazes.index["length"].sum())
    assert theirs[2].actions.tolist() == ours.steps["action"].tolist()
    assert theirs[2].terminations.tolist() == [False] * (len(ours) - 1) + [True]
    assert len(theirs[2].observations["glyphs"]) == len(ours) + 1
    assert main(["import", "maze-v0", "--out", "back"]) == 0
    assert arrays(Dataset("back")) == arrays(mazes)


def test_frames_come_back_exactly(tmp_path):
    pixels = collect(tmp_path / "pixels", ProcgenTask("procgen-maze"), range(1, 3), 1, 0, 0.2)
    export_dataset(pixels, tmp_path / "pixels-v0", task_named)
    assert arrays(import_dataset(tmp_path / "pixels-v0", tmp_path / "back", task_named)) == arrays(pixels)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_minari_records_is_imported_and_can_be_trained_on(mazes, smoke, tmp_path):
    buffers = []
    with unseen.envs.make(MAZE) as env:
        for episode in (mazes[0], mazes[1]):
            seen, actions = [env.reset(seed=episode.level)[0]], episode.steps["executed"].tolist()
            after, rewards, ended, cut, _ = map(list, zip(*map(env.step, actions), strict=True))
            observations = {name: [each[name] for each in seen + after] for name in seen[0]}
            buffers.append(
                minari.data_collector.EpisodeBuffer(None, 0, None, observations, actions, rewards, ended, cut)
            )
        spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
        minari.create_dataset_from_buffers("theirs-v0", buffers, **spaces)
    with pytest.raises(UnseenError, match="--task"):
        import_dataset(tmp_path / "theirs-v0", tmp_path / "mine", task_named)
    mine = import_dataset(tmp_path / "theirs-v0", tmp_path / "mine", task_named, MAZE)
    np.testing.assert_array_equal(mine[1].steps["glyphs"], mazes[1].steps["glyphs"])
    headline = replace(smoke.headline, dataset="mine")
    with pytest.raises(UnseenError, match="List the same"):
        collect_training_set(Workspace(tmp_path, replace(smoke, headline=headline)))
    headline = replace(headline, data=replace(headline.data, tasks=(MAZE,)))
    trained_on = collect_training_set(Workspace(tmp_path, replace(smoke, headline=headline)))
    assert (arrays(trained_on), len(trained_on)) == (arrays(mine), 2)


def test_test_levels_cannot_be_brought_into_training(smoke, tmp_path):
    collect(tmp_path / "mine", MiniHackTask(*smoke.headline.data.tasks), range(2_000_000, 2_000_001))
    with pytest.raises(UnseenError, match="level 2000000"):
        collect_training_set(Workspace(tmp_path, replace(smoke, headline=replace(smoke.headline, dataset="mine"))))


def test_bad_input_is_named_and_nothing_is_written(mazes, tmp_path):
    export_dataset(mazes, source := tmp_path / "maze-v0", task_named)
    with pytest.raises(UnseenError, match="left as it is"):
        import_dataset(source, mazes.path, task_named)
    (steps := source / "data/main_data.hdf5").write_bytes(steps.read_bytes()[:5000])
    with pytest.raises(UnseenError, match="maze-v0: it is damaged"):
        import_dataset(source, tmp_path / "back", task_named)
    about = json.loads((path := source / "data/metadata.json").read_text())
    path.write_text(json.dumps({key: value for key, value in about.items() if key != "action_space"}))
    with pytest.raises(UnseenError, match="has no spaces"):
        import_dataset(source, tmp_path / "back", task_named)
    assert [path.name for path in tmp_path.iterdir()] == ["maze-v0"]


@pytest.mark.parametrize("task", [MAZE, "procgen-maze"])
def test_reset_and_step_give_the_same_info_keys_as_minaris_collector_needs(task):
    with unseen.envs.make(task) as env:
        first = env.reset(seed=3)[1]
        assert first == {"level": 3, "success": False, "executed_action": -1}
        assert all(env.step(action)[4].keys() == first.keys() for action in (0, 0, 2, 2))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("task", "sticky", "said"), [(MAZE, 0.0, ""), (MAZE, 0.9, "record_infos=True"), ("procgen-maze", 0.0, "JPEG")]
)
def test_an_import_that_is_not_exact_says_so(tmp_path, monkeypatch, capsys, task, sticky, said):
    with unseen.envs.make(task, sticky=sticky) as env:
        first, actions = env.reset(seed=3)[0], [0, 1, 2, 3, 0, 3]
        after, rewards, ended, cut, _ = map(list, zip(*map(env.step, actions), strict=True))
        seen = {name: [each[name] for each in [first, *after]] for name in first} if task == MAZE else [first, *after]
        buffer = minari.data_collector.EpisodeBuffer(None, 3, None, seen, actions, rewards, ended, cut)
        spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
        minari.create_dataset_from_buffers("theirs-v0", [buffer], **spaces)
    (here := tmp_path / "mine").mkdir()
    monkeypatch.chdir(here)
    assert main(["import", "../theirs-v0", "--task", task, "--out", "."]) == 0
    assert ("not exact: 1 of 1 episodes" in capsys.readouterr().out) == bool(said)
    assert said in Dataset(here).origin.get("inexact", "")
