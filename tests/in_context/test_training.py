import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from local_runs import AlwaysSaving, is_done, perform, training_run

from unseen.in_context import training
from unseen.in_context.checkpoints import read_config
from unseen.in_context.training import Trainer, learning_rate, snapshot_path


@pytest.mark.parametrize("agent", ["transformer", "paper"])
def test_a_stopped_run_resumes_to_the_same_bytes(smoke, dataset, tmp_path, monkeypatch, agent):
    run = training_run(replace(getattr(smoke.headline, agent), dropout=0.2), dataset, seed=1, kind=AlwaysSaving)
    perform(run, tmp_path / "whole")
    shares = []

    def stop_once(share):
        shares.append(share)
        if len(shares) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "report_share", stop_once)
    with pytest.raises(KeyboardInterrupt):
        perform(run, tmp_path / "resumed")
    assert not is_done(run, tmp_path / "resumed")
    perform(run, tmp_path / "resumed")
    assert shares[7:] == [0.7, 0.8, 0.9]
    for name in ("model.safetensors", "config.json"):
        assert (tmp_path / "resumed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]
    assert is_done(run, tmp_path / "resumed")
    assert not is_done(replace(run, seed=2), tmp_path / "resumed")


@pytest.mark.parametrize(("agent", "labelled"), [("transformer", 2), ("paper", 6)])
def test_a_control_sees_single_episodes_and_as_many_labelled_ones(
    smoke, dataset, tmp_path, monkeypatch, agent, labelled
):
    batches = []
    monkeypatch.setattr(Trainer, "update", lambda _, parts, rate: batches.append([p.steps for p in parts]) or (0, 0))
    perform(training_run(getattr(smoke.headline, agent), dataset, single=True), tmp_path / "control")
    assert [sum(len(steps.valid) for steps in parts) for parts in batches] == [labelled] * 10
    assert all(torch.equal(steps.query, steps.valid) for parts in batches for steps in parts)


@pytest.mark.slow
def test_every_model_trains_and_loads_where_no_game_is_installed(root, dataset, frames, tmp_path):
    script = """
import importlib.metadata, sys
from pathlib import Path

GAMES = "nle", "minihack", "minigrid", "gymnasium", "gym3", "procgen", "textworld", "jericho"
sys.modules.update(dict.fromkeys(GAMES))  # An import of one now fails.
found = importlib.metadata.distributions
importlib.metadata.distributions = lambda **asked: found(**asked) if asked.get("name") not in GAMES else iter(())

from unseen.config.loading import load_params
from unseen.in_context.checkpoints import load_checkpoint
from unseen.in_context.dataset import TrainingSet
from unseen.in_context.training import TrainingRun

params, glyphs, frames, out = map(Path, sys.argv[1:])
for part, data in (("headline", glyphs), ("procgen", frames)):
    for name in ("transformer", "paper"):
        recipe = getattr(getattr(load_params(params, "smoke"), part), name)
        TrainingRun(name, recipe, 0, TrainingSet((data,))).job(out / name).run()
        load_checkpoint(out / name, type(recipe))
"""
    folders = dataset.path, frames.path, tmp_path
    subprocess.run([sys.executable, "-c", script, root / "params.yaml", *folders], check=True)
    versions = set(read_config(tmp_path / "paper")["origin"]["versions"])
    assert {"numpy", "torch"} <= versions and not versions & {"nle", "minihack", "gymnasium", "transformers"}


def test_the_learning_rate_rises_and_then_follows_the_cosine(smoke):
    settings = replace(smoke.headline.paper, steps=101, learning_rate=1e-4, final_learning_rate=1e-6)
    assert [learning_rate(settings, step) for step in (0, 50, 100)] == pytest.approx([1e-4 / 5.05, 5.05e-5, 1e-6])


def test_a_snapshot_holds_the_weights_of_its_update(smoke, dataset, tmp_path):
    run, out = (
        training_run(smoke.headline.transformer, dataset, snapshots=(2, 10)),
        tmp_path / "a",
    )
    perform(run, out)
    early, last, final = (
        (path / "model.safetensors").read_bytes() for path in (snapshot_path(out, 2), snapshot_path(out, 10), out)
    )
    assert early != last == final
    assert is_done(run, out)
    shutil.rmtree(snapshot_path(out, 2))
    assert not is_done(run, out)
