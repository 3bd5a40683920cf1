import json
import math
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
import torch
from local_runs import AlwaysSaving, perform, training_run

from unseen.in_context import training
from unseen.in_context.checkpoints import build_model, read_config
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.monitor import Monitor, Validation
from unseen.pipeline.executor.settings import Compute
from unseen.pipeline.jobs import working
from unseen.registry import SHIPPED_FOLDER, trained_model

MAZE = MiniHackTask("MiniHack-MazeWalk-9x9-v0")


@pytest.mark.slow
def test_a_run_logs_as_it_goes_and_after_a_stop_and_its_log_changes_no_weight(smoke, dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (["git", "init"], [sys.executable, "-m", "dvc", "init"]):  # As in a new workspace: no commit yet.
        subprocess.run([*command, "-q"], check=True)
    before = set(tmp_path.iterdir())
    plain = training_run(replace(smoke.headline.transformer, dropout=0.2), dataset, kind=AlwaysSaving)
    monitor = Monitor(tmp_path / "live", Validation(MAZE, 2, 5, 0.1, 0), every=4)
    logged = replace(plain, monitor=monitor)

    def curve(name):
        return pd.read_csv(tmp_path / f"live/plots/metrics/{name}.tsv", sep="\t")

    def stop(share):
        if share == 0.6:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "report_share", stop)
        perform(logged, tmp_path / "logged")
    assert json.loads((tmp_path / "live/metrics.json").read_text())["step"] == 7
    assert curve("validation_success")["step"].tolist() == [4]
    perform(logged, tmp_path / "logged")
    perform(plain, tmp_path / "plain")
    for name in ("model.safetensors", "config.json"):
        assert (tmp_path / "logged" / name).read_bytes() == (tmp_path / "plain" / name).read_bytes()
    assert curve("loss")["loss"].tolist() == pytest.approx(read_config(tmp_path / "plain")["log"]["loss"], abs=1e-4)
    assert curve("validation_success")["step"].tolist() == [4, 8, 10]
    assert sorted(path.name for path in set(tmp_path.iterdir()) - before) == ["live", "logged", "plain"]


def test_validation_is_the_share_of_levels_solved_within_its_step_limit(smoke):
    model = trained_model(SHIPPED_FOLDER / "transformer").load()
    assert [Validation(MAZE, 4, limit, 0.0, 0)(model) for limit in (1, 100)] == [0, 1]
    assert math.isnan(Validation(MAZE, 4, 100, 0.0, 0)(build_model(replace(smoke.headline.paper, context=9, memory=4))))


@pytest.mark.slow
def test_validation_is_never_compiled(smoke, dataset, tmp_path, monkeypatch):
    from torch._dynamo.testing import CompileCounter

    counter, build, graphs = CompileCounter(), torch.nn.Module.compile, []
    monkeypatch.setattr(torch.nn.Module, "compile", lambda self, **options: build(self, backend=counter, **options))

    def validate(model):
        graphs.append(counter.frame_count)
        success = Validation(MAZE, 2, 3, 0.1, 0)(model)
        graphs.append(counter.frame_count)
        return success

    run = training_run(replace(smoke.headline.paper, steps=1), dataset, monitor=Monitor(tmp_path / "live", validate))
    with working(Compute(compile=True)):
        perform(run, tmp_path / "model")
    before, after = graphs
    assert after == before > 0
