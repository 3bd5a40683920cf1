"""Training the headline's three models and their controls, for every seed."""

from pathlib import Path

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.in_context.headline.layout import CONTROLS, checkpoint_path, dataset_path
from unseen.in_context.training import TrainingRun, learning_curves, train_runs


def train_all(workspace: Workspace) -> None:
    train_runs("train", _runs(workspace), workspace.executor)


def train_ours(workspace: Workspace) -> Path:
    """Only the first seed of `unseen`, which is enough to explore."""
    path = checkpoint_path(workspace, "unseen", workspace.params.seeds[0])
    train_runs("train", {path: _runs(workspace)[path]}, workspace.executor)
    return path


def tabulate(workspace: Workspace) -> pd.DataFrame:
    """Write the learning curves as a table, and return the last point of each."""
    table = learning_curves(_runs(workspace))
    write_table(workspace.reports / "tables" / "headline_training.csv", table, workspace.params.profile)
    return table.groupby(["agent", "seed"], sort=False).last()


def _runs(workspace: Workspace) -> dict[Path, TrainingRun]:
    return {
        checkpoint_path(workspace, agent, seed): TrainingRun(
            agent, getattr(workspace.params.headline, model), agent == control, seed, (dataset_path(workspace),)
        )
        for model, control in CONTROLS.items()
        for agent in (model, control)
        for seed in workspace.params.seeds
    }
