"""Does the model do more than look up? Play where a lookup table should fail."""

from pathlib import Path
from typing import Any

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.in_context.minihack.layout import check_minihack, stage_path
from unseen.in_context.minihack.players import course, match
from unseen.in_context.scores import EvaluationRun, run_evaluations, summarize

_AGENTS = ("unseen", "homing", "hashmap", "nearest")


def play_all(workspace: Workspace) -> pd.DataFrame:
    """Play what is missing, and write minihack_lookup.csv: a row for each seed, condition, agent and task."""
    check_minihack(workspace.params.minihack)
    matches = matches_of(workspace)
    run_evaluations("lookup", matches, workspace.executor)
    table = pd.DataFrame({"condition": path.parent.name} | summarize(each, path) for path, each in matches.items())
    write_table(workspace.table("minihack_lookup"), table, workspace.params.profile)
    return table


def scores_path(workspace: Workspace, condition: str, agent: str, task: str, seed: int) -> Path:
    return stage_path(workspace, "lookup") / condition / f"{agent}-{short_name(task)}-seed-{seed}.json"


def matches_of(workspace: Workspace) -> dict[Path, EvaluationRun]:
    study = workspace.params.minihack
    conditions: dict[str, dict[str, Any]] = {
        "plain": {},
        "off_path": {"perturbation": "off_path", "amount": study.lookup.off_path},
        "detours": {"perturbation": "detours"},
        "wrong_actions": {"perturbation": "wrong_actions", "amount": study.lookup.wrong_actions},
        "sticky": {"sticky": study.lookup.sticky},
    }
    return {
        scores_path(workspace, condition, agent, task, seed): match(
            workspace, agent, 1, course(workspace, task, seed, levels=study.lookup.levels, **changes)
        )
        for condition, changes in conditions.items()
        for agent in _AGENTS
        for task in study.evaluation.tasks
        for seed in workspace.params.seeds
    }
