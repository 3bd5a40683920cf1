"""Return against the number of demonstrations, on test tasks and on new levels of the training tasks."""

from pathlib import Path

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.in_context.minihack.layout import check_minihack, stage_path
from unseen.in_context.minihack.players import course, match
from unseen.in_context.scores import EvaluationRun, run_evaluations, summarize

_FIXED = {"bc0": 0, "bc1": 1, "random": 0, "expert": 0}  # Agents with one number of demonstrations.
_LOOKUPS = ("homing", "hashmap", "nearest")  # With no demonstration they are `random`, which plays for them.
_READERS = ("unseen", "paper", *_LOOKUPS)


def play_all(workspace: Workspace) -> pd.DataFrame:
    """Play what is missing, and write minihack.csv: a row for each seed, agent, task and number of shots."""
    study = workspace.params.minihack
    check_minihack(study)
    rows = _rows(workspace)
    run_evaluations("evaluate", dict(rows.values()), workspace.executor)
    table = pd.DataFrame(
        summarize(played, path)
        | {"agent": agent, "role": "training" if task in study.data.tasks else "test"}
        | {"step_limit": played.spec.step_limit}
        for (agent, task, _, _), (path, played) in rows.items()
    )
    table = table.reindex(columns=[*table.columns.drop("not_run", errors="ignore"), "not_run"])
    write_table(workspace.table("minihack"), table.astype({"step_limit": "Int64"}), workspace.params.profile)
    return table


def _rows(workspace: Workspace) -> dict[tuple[str, str, int, int], tuple[Path, EvaluationRun]]:
    """(agent, task, shots, seed) -> the match that gives its scores, and where they are."""
    study, rows = workspace.params.minihack, {}
    conditions = [(agent, shots) for agent in _READERS for shots in study.curves.shots] + list(_FIXED.items())
    new_levels = {"levels": study.curves.training_levels, "episodes": study.curves.training_episodes}
    for task in (*study.evaluation.tasks, *study.data.tasks):
        changes = new_levels if task in study.data.tasks else {}
        for agent, shots in conditions:
            player = "random" if agent in _LOOKUPS and not shots else agent
            for seed in workspace.params.seeds:
                played = course(workspace, task, seed, demonstrations=study.curves.shots[-1], **changes)
                path = (
                    stage_path(workspace, "curves") / player / f"seed-{seed}" / f"{short_name(task)}-{shots}-shot.json"
                )
                rows[agent, task, shots, seed] = path, match(workspace, player, shots, played)
    return rows
