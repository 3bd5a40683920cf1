"""The study's experts and training data: a dataset for each task, of which a run takes the levels that it needs."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from unseen.envs.tasks import short_name
from unseen.in_context.collection import Collection
from unseen.in_context.minihack.experts import with_experts
from unseen.in_context.minihack.study import check_minihack, dataset_path, stage_path
from unseen.in_context.minihack.survey import Survey, read_survey
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.scheduling import collect_all
from unseen.pipeline.executor.dispatch import run_all
from unseen.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from unseen.in_context.minihack.settings import MiniHack, MiniHackData


def roles(study: "MiniHack") -> dict[str, str]:
    """Every task of the study, with the first use that it has."""
    smaller_sets = [task for tasks in study.ablations.task_diversity for task in tasks]
    found: dict[str, str] = {}
    for role, tasks in (
        ("training", study.data.tasks),
        ("test", (*study.evaluation.tasks, *study.ablations.tasks)),
        ("ablations", (*smaller_sets, *study.ablations.stochasticity.tasks)),
        ("failure modes", study.failure_modes.tasks),
    ):
        found |= {task: role for task in tasks if task not in found}
    return found


def experts_path(workspace: Workspace) -> Path:
    return workspace.artifacts / "e3b" / "minihack"


def training_tasks(workspace: Workspace, data: "MiniHackData", names: Iterable[str]) -> dict[str, MiniHackTask]:
    """Each with its expert. An E3B agent trains on the study's levels, however many of them a run uses."""
    data = replace(data, levels=workspace.params.minihack.data.levels)
    return with_experts(workspace, data, names, experts_path(workspace))


def collection(data: "MiniHackData", task: MiniHackTask, levels: int) -> Collection:
    return Collection((task,), range(levels), data.episodes, data.detour_episodes, data.sticky, data.tries)


def planned(workspace: Workspace) -> dict[Path, Collection]:
    """The study's datasets. Each task gets as many levels as the run that needs the most."""
    data, ablations = workspace.params.minihack.data, workspace.params.minihack.ablations
    most = dict.fromkeys(data.tasks, max(data.levels, *ablations.dataset_size) // len(data.tasks))
    for names in ablations.task_diversity:
        most |= {name: max(most.get(name, 0), data.levels // len(names)) for name in names}
    varied = ablations.stochasticity
    tasks = training_tasks(workspace, data, [*most, *varied.tasks])
    plans = {dataset_path(workspace, name): collection(data, tasks[name], levels) for name, levels in most.items()}
    for name in varied.tasks:
        for sticky in varied.sticky:
            plain, levels = replace(data, detour_episodes=0, sticky=sticky), varied.levels // len(varied.tasks)
            plans[dataset_path(workspace, name, sticky)] = collection(plain, tasks[name], levels)
    return plans


def collect_training_sets(workspace: Workspace) -> dict[Path, Collection]:
    """Collect the planned datasets that are missing or out of date, and return the plan of each."""
    check_minihack(workspace.params.minihack)
    collect_all(plans := planned(workspace), workspace.executor, overwrite=True)
    return plans


def survey(workspace: Workspace) -> pd.DataFrame:
    """A row for each try of an expert. The planner plays the tasks that no model trains on, in place of people."""
    study, folder = workspace.params.minihack, stage_path(workspace, "experts")
    check_minihack(study)
    trained = {task.name: task for plan in planned(workspace).values() for task in plan.tasks}
    runs = {
        folder / f"{short_name(name)}-seed-{seed}.json": Survey(
            trained.get(name, MiniHackTask(name)), seed, study.data.surveyed_levels, study.data.sticky
        )
        for name in roles(study)
        for seed in workspace.params.seeds
    }
    run_all("survey", runs, workspace.executor)
    return pd.DataFrame(
        {"seed": run.seed, "task": run.task.name} | episode
        for path, run in runs.items()
        for episode in read_survey(path)
    )
