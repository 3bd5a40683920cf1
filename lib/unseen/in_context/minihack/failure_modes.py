"""How far the model copies its demonstration, and what it earns, on each level of the paper's eight tasks."""

from pathlib import Path

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError
from unseen.in_context.minihack.clusters import cluster
from unseen.in_context.minihack.layout import check_minihack, stage_path
from unseen.in_context.minihack.players import course, match
from unseen.in_context.scores import EvaluationRun, read_scores, run_evaluations


def find_modes(workspace: Workspace) -> pd.DataFrame:
    """Play with one demonstration, and write failure_modes.csv: a row for each seed, task and level."""
    study = workspace.params.minihack
    check_minihack(study)
    modes, matches = study.failure_modes, {}
    for task in modes.tasks:
        for seed in workspace.params.seeds:
            played = course(workspace, task, seed, episodes=modes.episodes, compared=True)
            matches[scores_path(workspace, task, seed)] = match(workspace, modes.model, 1, played)
    run_evaluations("failure modes", matches, workspace.executor)
    table = cluster(pd.concat((_points(each, path) for path, each in matches.items()), ignore_index=True))
    table["trained_on"] = table["task"].isin(study.data.tasks)
    write_table(workspace.table("failure_modes"), table, workspace.params.profile)
    return table


def scores_path(workspace: Workspace, task: str, seed: int) -> Path:
    return stage_path(workspace, "failure_modes") / f"{short_name(task)}-seed-{seed}.json"


def _points(played: EvaluationRun, path: Path) -> pd.DataFrame:
    scores = read_scores(path)
    if "not_run" in scores:
        raise UnseenError(scores["not_run"])
    levels = pd.DataFrame(scores["episodes"]).groupby("level", as_index=False)
    means = levels[["action_accuracy", "return", "success"]].mean()
    labels = {"seed": played.spec.seed, "agent": played.name, "task": played.spec.task}
    return pd.DataFrame(labels | means.to_dict("list"))
