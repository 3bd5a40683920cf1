"""Online play of every agent on the headline's unseen tasks."""

from pathlib import Path

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.errors import UnseenError
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.headline.layout import LEARNERS, check_headline, checkpoint_path, scores_path
from unseen.in_context.headline.rivals import check_agents, own_agents
from unseen.in_context.scores import EvaluationRun, EvaluationSpec, run_evaluations, summarize


def play_all(workspace: Workspace) -> None:
    check_headline(workspace.params.headline)
    check_agents(workspace.params.headline)
    run_evaluations("evaluate", _matches(workspace), workspace.executor)


def tabulate(workspace: Workspace) -> pd.DataFrame:
    """Write headline.csv: a row for each seed, agent, task and number of shots."""
    table = pd.DataFrame(
        summarize(match, path) | {"demonstration": match.spec.perturbation if match.shots else "none"}
        for path, match in _matches(workspace).items()
    )
    if "not_run" in table:
        raise UnseenError(table["not_run"].dropna().iloc[0])
    write_table(workspace.reports / "tables" / "headline.csv", table, workspace.params.profile)
    return table


def _matches(workspace: Workspace) -> dict[Path, EvaluationRun]:
    headline = workspace.params.headline
    spare = headline.evaluation.tasks + headline.data.tasks
    matches, named = {}, {name: name for name in BUILT_IN} | own_agents(headline)
    # (name in the table, who plays, shots, where its demonstration is from)
    conditions = [(agent, agent, 1, "same_level") for agent in (*LEARNERS, *named)]
    for model in headline.context_controls:
        conditions += [(f"{model}_other_level", model, 1, "other_level"), (model, model, 0, "same_level")]
    for task in headline.evaluation.tasks:
        for name, agent, shots, perturbation in conditions:
            for seed in workspace.params.seeds:
                player = named.get(agent) or checkpoint_path(workspace, agent, seed)
                course = EvaluationSpec.of(
                    headline.evaluation, task, seed, perturbation=perturbation, spare_tasks=spare
                )
                matches[scores_path(workspace, name, seed, task, shots)] = EvaluationRun(name, player, shots, course)
    return matches
