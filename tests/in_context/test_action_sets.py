"""Tasks that need more than the eight moves: from a recording, through a dataset and a model, to a win."""

from dataclasses import replace

import pytest
from local_runs import perform, training_run

import unseen
from unseen.cli.main import main
from unseen.envs import make
from unseen.errors import UnseenError
from unseen.in_context.dataset import Dataset
from unseen.in_context.demonstrations import relive
from unseen.in_context.episodes import digits
from unseen.in_context.minari_format import export_dataset, import_dataset
from unseen.in_context.minihack.task import MiniHackTask
from unseen.registry import task_named

TASK = "MiniHack-Pray-Fixed-v0"


@pytest.fixture(scope="module")
def winning():
    """Walk to the altar, pray, and answer yes, which is the key of the move to the north-west."""
    with make(TASK) as env:
        assert env.action_space.n == 85
        keys = env.get_wrapper_attr("keys")
    return [7, 7, keys.index(0x80 | ord("p")), keys.index(ord("y"))]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, root):
    folder = tmp_path_factory.mktemp("actions")
    played = ["--task", TASK, "--levels", "0:3", "--episodes", "2", "--sticky", "0", "--workers", "1"]
    assert main(["collect", *played, "--expert", f"{root}/custom/priest.py:Priest", "--out", f"{folder}/dataset"]) == 0
    return folder / "dataset"


def test_a_dataset_keeps_actions_past_the_moves(recorded, winning, tmp_path):
    dataset = Dataset(recorded)
    assert (max(winning) > 31, dataset.origin["expert"]) == (True, "Priest")
    assert dataset[0].steps["action"].tolist() == winning
    export_dataset(dataset, tmp_path / "again-v0", task_named)
    assert import_dataset(tmp_path / "again-v0", tmp_path / "again", task_named)[5].steps["action"].tolist() == winning
    assert relive(MiniHackTask(TASK), 0, digits(winning), digits(winning)).success


def test_a_users_agent_and_a_script_win_from_a_datasets_demonstrations(recorded):
    class Copier:
        def __init__(self, demonstrations, rng):
            self.actions = iter(demonstrations[0]["action"].tolist())

        def act(self, state):
            return next(self.actions)

    table = unseen.evaluate(Copier, TASK, range(3), episodes=1, sticky=0.0, dataset=recorded)
    assert table[["success", "steps"]].to_numpy().tolist() == [[1, 4]] * 3
    with pytest.raises(UnseenError, match=r"has 2 successful episodes of level 0 .* and 3 are needed"):
        unseen.evaluate(Copier, TASK, range(3), shots=3, dataset=recorded)
    with pytest.raises(UnseenError, match=r"has 0 successful episodes of levels with another map"):
        unseen.evaluate(Copier, TASK, range(3), demonstrations="other_levels", dataset=recorded)


@pytest.mark.slow
def test_a_model_learns_to_pray_and_still_plays_a_task_with_fewer_actions(recorded, smoke, tmp_path):
    plain = replace(smoke.headline.paper, steps=80, width=32, learning_rate=1e-2, temperature=0.0)
    with pytest.raises(UnseenError, match=r"the model has only 8\. Set its `actions`"):
        perform(training_run(plain, Dataset(recorded)), tmp_path / "model")
    perform(training_run(replace(plain, actions=85), Dataset(recorded)), tmp_path / "model")
    assert unseen.evaluate(tmp_path / "model", TASK, [0], episodes=1, sticky=0.0, dataset=recorded)["success"].all()
    assert len(unseen.evaluate(tmp_path / "model", "MiniHack-Room-5x5-v0", range(3), episodes=1)) == 3
    with pytest.raises(UnseenError, match="this model has only 8 actions"):
        unseen.evaluate("transformer", TASK, [0], dataset=recorded)


@pytest.mark.parametrize("task", ["KeyRoom-S5", "Eat", "LavaCross-Full", "MultiRoom-N2-Locked"])
@pytest.mark.parametrize("command", [["collect"], ["evaluate", "--agent", "homing"]])
def test_where_the_planner_cannot_demonstrate_it_says_so_and_names_the_ways(task, command, tmp_path, capsys):
    assert main([*command, "--task", f"MiniHack-{task}-v0", "--levels", "0:100000", "--out", str(tmp_path / "a")]) == 1
    said = capsys.readouterr().err
    assert all(words in said for words in ("needs more actions", "--expert", "unseen import", "--dataset", "--shots 0"))
    assert list(tmp_path.iterdir()) == []
