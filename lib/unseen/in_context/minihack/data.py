"""The study's training data: a dataset for each task, of which a run takes the levels that it needs."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from unseen.config.workspace import Workspace
from unseen.in_context.collection import Collection, collect_all
from unseen.in_context.minihack.experts import teachers
from unseen.in_context.minihack.layout import check_minihack, dataset_path
from unseen.in_context.store import Dataset


def collect_training_sets(workspace: Workspace) -> None:
    check_minihack(workspace.params.minihack)
    experts = teachers(workspace)
    plans = {path: replace(plan, teachers=(experts[plan.tasks[0]],)) for path, plan in planned(workspace).items()}
    collect_all(plans, workspace.executor, replace=True)


def describe(workspace: Workspace) -> pd.DataFrame:
    """For each dataset: the levels tried, those with a successful episode, and the distinct maps among them."""
    rows = []
    for path, plan in planned(workspace).items():
        dataset = Dataset(path)
        firsts = pd.Series(dataset.index["level"]).drop_duplicates().index
        rows.append(
            {"task": path.name, "sticky": plan.sticky, "levels": plan.levels[1], "solved_levels": len(firsts)}
            | {"distinct_maps": len({dataset[number].layout for number in firsts}), "episodes": len(dataset)}
            | {"mean_steps": round(dataset.index["length"].mean(), 1)}
        )
    return pd.DataFrame(rows)


def planned(workspace: Workspace) -> dict[Path, Collection]:
    """Each task gets as many levels as the run that needs the most."""
    data, ablations = workspace.params.minihack.data, workspace.params.minihack.ablations
    most = dict.fromkeys(data.tasks, max(data.levels, *ablations.dataset_size) // len(data.tasks))
    for tasks in ablations.task_diversity:
        most |= {task: max(most.get(task, 0), data.levels // len(tasks)) for task in tasks}
    plans = {
        dataset_path(workspace, task): Collection(
            (task,), (0, levels), data.episodes, data.detour_episodes, data.sticky, data.tries
        )
        for task, levels in most.items()
    }
    varied = ablations.stochasticity
    for task in varied.tasks:
        for sticky in varied.sticky:
            plan = Collection((task,), (0, varied.levels // len(varied.tasks)), data.episodes, 0, sticky, data.tries)
            plans[dataset_path(workspace, task, sticky)] = plan
    return plans
