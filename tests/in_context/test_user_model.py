"""A user's trainable model from its file to its score."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import torch
from local_runs import is_done, perform, training_run

from unseen.cli.main import main
from unseen.errors import UnseenError
from unseen.in_context.checkpoints import build_model, load_checkpoint, read_config, save_checkpoint
from unseen.in_context.minihack.recipe import GlyphRecipe
from unseen.in_context.steps import Steps
from unseen.registry import trained_model

GRU = "custom/gru_model.py:GruModel"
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
    run = training_run(smoke.headline.transformer, dataset, source="mine.py:Mine")
    perform(run, workspace / "out")
    assert is_done(run, workspace / "out")
    assert (load_checkpoint(workspace / "out", GlyphRecipe, run.source).blocks[0].gain != 1).all()
    (workspace / "mine.py").write_text(NETWORK.format("x + self.gain"))
    assert not is_done(run, workspace / "out")


def test_a_checkpoint_is_built_from_the_code_that_params_name_and_from_no_other(smoke, dataset, workspace):
    model, steps = build_model(smoke.headline.transformer, GRU).eval(), Steps.of_sequences([[dataset[0], dataset[1]]])
    save_checkpoint(workspace / "out", "gru", model, {}, {})
    torch.testing.assert_close(trained_model(workspace / "out").load()(steps), model(steps))
    renamed = read_config(workspace / "out") | {"agent": "other", "source": GRU}
    (workspace / "out/config.json").write_text(json.dumps(renamed))
    with pytest.raises(UnseenError, match=r"add other: FILE\.py:CLASS to headline\.models"):
        trained_model(workspace / "out").load()


@pytest.mark.slow
def test_the_example_model_trains_and_then_plays_by_its_name(smoke, dataset, workspace):
    settings, out = replace(smoke.headline.transformer, steps=30), workspace / "artifacts/train/gru/seed-0"
    perform(training_run(settings, dataset, "gru", source=GRU), out)
    loss = read_config(out)["log"]["loss"]
    assert sum(loss[-10:]) < sum(loss[:10])
    played = "evaluate --agent gru --task MiniHack-MazeWalk-9x9-v0 --levels 0:2 --episodes 1 --out gru.csv"
    assert not main(played.split())
    assert pd.read_csv("gru.csv")[["agent", "level"]].to_numpy().tolist() == [["gru", 0], ["gru", 1]]
