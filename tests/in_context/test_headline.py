"""The headline's checks, and a user's trainable model from its file to its score."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import torch

from unseen.cli.main import main
from unseen.errors import UnseenError
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.checkpoints import build_model, load_checkpoint, read_config, save_checkpoint
from unseen.in_context.minihack.headline import BASELINES, check_headline, own_agents
from unseen.in_context.steps import Steps
from unseen.in_context.training import TrainingRun, is_trained, train

GRU, FOLLOWER = "custom/gru_model.py:GruModel", "custom/follower.py:Follower"
NETWORK = """
import torch

class Mine(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(width))
        self.tied = self.gain

    def forward(self, x, state=None):
        return {}
"""


@pytest.fixture
def workspace(root, tmp_path, monkeypatch):
    shutil.copytree(root / "custom", tmp_path / "custom")
    params = (root / "params.yaml").read_text().replace("profile: laptop", "profile: smoke", 1)
    (tmp_path / "params.yaml").write_text(params.replace("\n  models: {}", f'\n  models: {{gru: "{GRU}"}}', 1))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_names_that_a_user_may_not_take_are_those_of_the_built_in_agents():
    assert tuple(BUILT_IN) == BASELINES


def test_an_agent_may_keep_a_name_that_was_once_free(smoke, workspace):
    headline = replace(smoke.headline, agents={"homing": FOLLOWER, "mine": FOLLOWER}, models={"gru": GRU})
    check_headline(headline)
    assert list(own_agents(headline)) == ["homing_custom", "mine"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": {"random": FOLLOWER}}, "agents.random: one of our agents"),
        ({"models": {"transformer": GRU}}, "models.transformer: one of our agents"),
        ({"models": {"mine": GRU}, "agents": {"mine": FOLLOWER}}, "both have this name"),
        ({"models": {"gru": "custom/gru_model.py"}}, "models.gru: should be FILE.py:CLASS"),
        ({"models": {"gru": FOLLOWER}}, "models.gru: .* no class Follower with a method `forward`"),
    ],
)
def test_a_bad_entry_is_refused_by_its_key(smoke, workspace, changes, message):
    with pytest.raises(UnseenError, match=message):
        check_headline(replace(smoke.headline, **changes))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("x.flip(1)", "not causal"),
        ("x - x.mean(0)", "not causal"),
        ("x[..., :8]", "shaped as its input"),
        ("x, x.mean(0)", "first axis is the batch"),
        ("x.cumsum(1), x.sum(1)", "going on from its state"),
    ],
)
def test_a_network_that_would_play_otherwise_than_it_trains_is_refused(smoke, workspace, result, message):
    (workspace / "mine.py").write_text(NETWORK.format(result))
    with pytest.raises(UnseenError, match=message):
        build_model(smoke.headline.transformer, "mine.py:Mine")


def test_a_network_with_tied_weights_and_no_matrix_trains_and_an_edit_makes_it_stale(smoke, dataset, workspace):
    (workspace / "mine.py").write_text(NETWORK.format("x * self.gain"))
    run = TrainingRun("mine", smoke.headline.transformer, False, 0, (dataset.path,), source="mine.py:Mine")
    train(run, workspace / "out")
    assert is_trained(run, workspace / "out")
    assert (load_checkpoint(workspace / "out", run.source).blocks[0].gain != 1).all()
    (workspace / "mine.py").write_text(NETWORK.format("x + self.gain"))
    assert not is_trained(run, workspace / "out")


def test_a_checkpoint_is_built_from_the_code_that_params_name_and_from_no_other(smoke, dataset, workspace):
    model, steps = build_model(smoke.headline.transformer, GRU).eval(), Steps.of_sequences([[dataset[0], dataset[1]]])
    save_checkpoint(workspace / "out", "gru", model, {}, {})
    torch.testing.assert_close(load_checkpoint(workspace / "out")(steps), model(steps))
    renamed = read_config(workspace / "out") | {"agent": "other", "source": GRU}
    (workspace / "out/config.json").write_text(json.dumps(renamed))
    with pytest.raises(UnseenError, match=r"add other: FILE\.py:CLASS to headline\.models"):
        load_checkpoint(workspace / "out")


@pytest.mark.slow
def test_the_example_model_trains_and_then_plays_by_its_name(smoke, dataset, workspace):
    settings, out = replace(smoke.headline.transformer, steps=30), workspace / "artifacts/train/gru/seed-0"
    train(TrainingRun("gru", settings, False, 0, (dataset.path,), source=GRU), out)
    loss = read_config(out)["log"]["loss"]
    assert sum(loss[-10:]) < sum(loss[:10])
    played = "evaluate --agent gru --task MiniHack-MazeWalk-9x9-v0 --levels 0:2 --episodes 1 --out gru.csv"
    assert not main(played.split())
    assert pd.read_csv("gru.csv")[["agent", "level"]].to_numpy().tolist() == [["gru", 0], ["gru", 1]]
