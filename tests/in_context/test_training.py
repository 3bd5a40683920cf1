import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from unseen.config.loading import load_params
from unseen.errors import UnseenError
from unseen.in_context import training
from unseen.in_context.checkpoints import build_model, load_checkpoint, read_config, save_checkpoint
from unseen.in_context.demonstrations import demonstrations_for
from unseen.in_context.evaluation import make_agent
from unseen.in_context.play import score
from unseen.in_context.steps import Steps
from unseen.in_context.monitor import Monitor
from unseen.in_context.training import TrainingRun, is_trained, learning_rate, snapshot_path, train
from unseen.in_context.updates import Updater
from unseen.in_context.monitor import Validation


@pytest.mark.parametrize("agent", ["transformer", "paper", "unseen"])
def test_a_stopped_run_resumes_to_the_same_bytes(smoke, dataset, tmp_path, monkeypatch, agent):
    run = TrainingRun(
        agent, dataclasses.replace(getattr(smoke.headline, agent), dropout=0.2), False, 1, (dataset.path,)
    )
    train(run, tmp_path / "whole")
    shares = []

    def stop_once(share):
        shares.append(share)
        if len(shares) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "report_share", stop_once)
    with pytest.raises(KeyboardInterrupt):
        train(run, tmp_path / "resumed", save_every=0)
    assert not is_trained(run, tmp_path / "resumed")
    train(run, tmp_path / "resumed")
    assert shares[7:] == [0.6, 0.7, 0.8, 0.9]
    for name in ("model.safetensors", "config.json"):
        assert (tmp_path / "resumed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]
    assert is_trained(run, tmp_path / "resumed")
    assert not is_trained(dataclasses.replace(run, seed=2), tmp_path / "resumed")


@pytest.mark.slow
def test_a_run_logs_as_it_goes_and_after_a_stop_and_its_log_changes_no_weight(smoke, dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (["git", "init"], [sys.executable, "-m", "dvc", "init"]):  # As in a new workspace: no commit yet.
        subprocess.run([*command, "-q"], check=True)
    before = set(tmp_path.iterdir())
    plain = TrainingRun("mine", dataclasses.replace(smoke.headline.transformer, dropout=0.2), False, 0, (dataset.path,))
    monitor = Monitor(tmp_path / "live", Validation("MiniHack-MazeWalk-9x9-v0", 2, 5, 0.1, 0), every=4)
    logged = dataclasses.replace(plain, monitor=monitor)

    def curve(name):
        return pd.read_csv(tmp_path / f"live/plots/metrics/{name}.tsv", sep="\t")

    def stop(share):
        if share == 0.6:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "report_share", stop)
        train(logged, tmp_path / "logged", save_every=0)
    assert json.loads((tmp_path / "live/metrics.json").read_text())["step"] == 7
    assert curve("validation_success")["step"].tolist() == [4]
    train(logged, tmp_path / "logged")
    train(plain, tmp_path / "plain")
    for name in ("model.safetensors", "config.json"):
        assert (tmp_path / "logged" / name).read_bytes() == (tmp_path / "plain" / name).read_bytes()
    assert curve("loss")["loss"].tolist() == pytest.approx(read_config(tmp_path / "plain")["log"]["loss"], abs=1e-4)
    assert curve("validation_success")["step"].tolist() == [4, 8, 10]
    assert sorted(path.name for path in set(tmp_path.iterdir()) - before) == ["live", "logged", "plain"]


@pytest.mark.parametrize(("agent", "labelled"), [("transformer", 2), ("paper", 6), ("unseen", 2)])
def test_a_control_sees_single_episodes_and_as_many_labelled_ones(
    smoke, dataset, tmp_path, monkeypatch, agent, labelled
):
    batches = []
    monkeypatch.setattr(Updater, "learn", lambda _, parts, rate: batches.append([p.steps for p in parts]) or (0, 0))
    train(TrainingRun(agent, getattr(smoke.headline, agent), True, 0, (dataset.path,)), tmp_path / "control")
    assert [sum(len(steps.valid) for steps in parts) for parts in batches] == [labelled] * 10
    assert all(torch.equal(steps.query, steps.valid) for parts in batches for steps in parts)


@pytest.mark.slow
def test_unseen_learns_to_follow_a_demonstration_of_another_task(root, dataset, tmp_path):
    settings = dataclasses.replace(load_params(root / "params.yaml").headline.unseen, steps=200)
    train(TrainingRun("unseen", settings, False, 0, (dataset.path,)), tmp_path / "unseen")
    task = "MiniHack-Labyrinth-Big-v0"  # Not a test task. Its path is over 300 steps long.
    shown = demonstrations_for(task, range(4), 1, 0.1, 0)
    solved = [
        np.mean([row["success"] for row in score(*make_agent(tmp_path / "unseen"), task, given, 1, 0.1, 0)])
        for given in (shown, {level: [] for level in shown})
    ]
    assert solved[0] >= 0.75
    assert solved[1] == 0
    model = load_checkpoint(tmp_path / "unseen")
    assert [Validation(task, 4, limit, 0.1, 0)(model) >= 0.75 for limit in (10, 1000)] == [False, True]


@pytest.mark.slow
def test_every_model_trains_and_loads_where_no_game_is_installed(root, dataset, tmp_path):
    script = """
import importlib.metadata, sys
from pathlib import Path

GAMES = "nle", "minihack", "minigrid", "gymnasium", "gym3", "procgen", "textworld", "jericho"
sys.modules.update(dict.fromkeys(GAMES))  # An import of one now fails.
found = importlib.metadata.distributions
importlib.metadata.distributions = lambda **asked: found(**asked) if asked.get("name") not in GAMES else iter(())

from unseen.config.loading import load_params
from unseen.in_context.checkpoints import load_checkpoint
from unseen.in_context.training import snapshot_path, is_trained, TrainingRun, train

params, data, out = map(Path, sys.argv[1:])
for name in ("transformer", "paper", "unseen"):
    train(TrainingRun(name, getattr(load_params(params, "smoke").headline, name), False, 0, (data,)), out / name)
    load_checkpoint(out / name)
"""
    subprocess.run([sys.executable, "-c", script, root / "params.yaml", dataset.path, tmp_path], check=True)
    assert set(read_config(tmp_path / "unseen")["origin"]["versions"]) == {"unseen", "numpy", "torch", "transformers"}


def test_the_learning_rate_rises_and_then_follows_the_cosine(smoke):
    settings = dataclasses.replace(smoke.headline.paper, steps=101, learning_rate=1e-4, final_learning_rate=1e-6)
    assert [learning_rate(settings, step) for step in (0, 50, 100)] == pytest.approx([1e-4 / 5.05, 5.05e-5, 1e-6])


def test_a_checkpoint_restores_the_model_and_bad_ones_are_refused_by_name(model, dataset, tmp_path):
    path, steps = tmp_path / "model", Steps.of_sequences([[dataset[0], dataset[1]]])
    save_checkpoint(path, "mine", model, {}, {})
    torch.testing.assert_close(load_checkpoint(path)(steps), model(steps))
    config = read_config(path)
    torch.save(model.state_dict(), path / "model.safetensors")
    for change, message in [
        ({}, r"model\.safetensors is missing or damaged"),
        ({"version": 3}, "format version 3"),
        ({"architecture": "other"}, "does not describe a known model"),
        ({"agent": "=1+1"}, "an agent's name"),
    ]:
        (path / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(UnseenError, match=message):
            load_checkpoint(path)


@pytest.mark.parametrize(
    ("version", "spoil", "message"),
    [
        (2, lambda each: each + 1e-3, "its checksum"),
        (1, lambda each: each * 0, "its weights are zero"),
        (1, lambda each: each * float("nan"), "not numbers"),
    ],
)
def test_spoiled_weights_are_refused(smoke, tmp_path, version, spoil, message):
    save_checkpoint(path := tmp_path / "model", "mine", model := build_model(smoke.headline.transformer), {}, {})
    (path / "config.json").write_text(json.dumps(read_config(path) | {"version": version}))
    save_file({name: spoil(each) for name, each in model.state_dict().items()}, path / "model.safetensors")
    with pytest.raises(UnseenError, match=message):
        load_checkpoint(path)


def test_a_snapshot_holds_the_weights_of_its_update(smoke, dataset, tmp_path):
    run, out = (
        TrainingRun("a", smoke.headline.transformer, False, 0, (dataset.path,), snapshots=(2, 10)),
        tmp_path / "a",
    )
    train(run, out)
    early, last, final = (
        (path / "model.safetensors").read_bytes() for path in (snapshot_path(out, 2), snapshot_path(out, 10), out)
    )
    assert early != last == final
    assert is_trained(run, out)
    shutil.rmtree(snapshot_path(out, 2))
    assert not is_trained(run, out)
