"""Training the three models on all training games, for every seed."""

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.in_context.procgen.study.layout import LEARNERS, checkpoint_path, dataset_path, obstacle
from unseen.in_context.training import TrainingRun, learning_curves, train_runs


def train_all(workspace: Workspace) -> pd.DataFrame:
    """Train what is missing, write procgen_training.csv, and return the last point of each curve."""
    study = workspace.params.procgen
    datasets = tuple(dataset_path(workspace, task) for task in study.data.tasks)
    runs = {
        checkpoint_path(workspace, agent, seed): TrainingRun(
            agent, study.unseen if agent == "unseen" else study.paper, agent == "bc", seed, datasets
        )
        for agent in LEARNERS
        for seed in workspace.params.seeds
    }
    if reason := obstacle(workspace, "train"):
        table = pd.DataFrame({"agent": run.agent, "seed": run.seed} for run in runs.values())
    else:
        train_runs("train", runs, workspace.executor)
        table = learning_curves(runs)
    write_table(workspace.table("procgen_training"), table.assign(not_run=reason), workspace.params.profile)
    return table.groupby(["agent", "seed"], sort=False).last()
