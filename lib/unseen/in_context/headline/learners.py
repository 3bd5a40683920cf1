"""Training the headline's two models and their controls, for every seed."""

import functools

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.in_context.checkpoints import read_config
from unseen.in_context.headline.layout import CONTROLS, LEARNERS, checkpoint_path, dataset_path
from unseen.in_context.training import Run, is_trained, train
from unseen.jobs import Job, run_jobs
from unseen.tables import write_table


def train_all(workspace: Workspace) -> None:
    """Train each run whose checkpoint is missing, or was made with other settings, data or code."""
    jobs = []
    for model, control in CONTROLS.items():
        settings = getattr(workspace.params.headline, model)
        tokens = settings.episodes_per_sequence * (2 if model == "paper" else 1)
        cost = settings.steps * settings.batch * tokens * settings.layers
        for agent in (model, control):
            for seed in workspace.params.seeds:
                run = Run(agent, settings, agent == control, seed, dataset_path(workspace))
                out = checkpoint_path(workspace, agent, seed)
                jobs.append(Job(functools.partial(train, run, out), is_trained(run, out), cost))
    run_jobs("train", jobs, workspace.params.workers)


def tabulate(workspace: Workspace) -> pd.DataFrame:
    """Write the learning curves as a table, and return the last point of each."""
    curves = []
    for agent in LEARNERS:
        for seed in workspace.params.seeds:
            config = read_config(checkpoint_path(workspace, agent, seed))
            run = {"agent": agent, "seed": seed, "parameters": config["parameters"]}
            curves.append(pd.DataFrame(run | config["log"]))
    table = pd.concat(curves)[["agent", "seed", "step", "loss", "accuracy", "parameters", "redrawn"]]
    write_table(workspace.reports / "tables" / "headline_training.csv", table, workspace.params.profile)
    return table.groupby(["agent", "seed"], sort=False).last()
