"""The study's experts and training data: a dataset for each task, of which a run takes the levels that it needs."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from unseen.config.seeds import seed_levels
from unseen.envs.tasks import make_navigation, short_name
from unseen.files import has_key, read_manifest, write_json
from unseen.fingerprints import fingerprint
from unseen.in_context.collection import Collection, collect_all, minihack_experts
from unseen.in_context.demonstrations import record
from unseen.in_context.expert import PLANNER, ExpertSpec
from unseen.in_context.minihack.layout import check_minihack, dataset_path, stage_path
from unseen.params import MiniHack
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.jobs import Job
from unseen.pipeline.keys import run_key
from unseen.pipeline.workspace import Workspace

VERSION = 1  # Of a stored survey.


def roles(study: MiniHack) -> dict[str, str]:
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


def planned(workspace: Workspace) -> dict[Path, Collection]:
    """The study's datasets, less their experts. Each task gets as many levels as the run that needs the most."""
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


def experts_of(workspace: Workspace, tasks: Iterable[str], kind: str | None = None) -> dict[str, ExpertSpec]:
    """The expert of each training task: the planner, or an E3B agent, which is trained if it is missing."""
    data = workspace.params.minihack.data
    data = replace(data, expert=kind) if kind else data  # type: ignore[arg-type]
    return minihack_experts(workspace, data, dict.fromkeys(tasks), workspace.artifacts / "e3b" / "minihack")


def collect_training_sets(workspace: Workspace) -> dict[Path, Collection]:
    """Collect the planned datasets that are missing or out of date, and return the plan of each."""
    check_minihack(workspace.params.minihack)
    plans = planned(workspace)
    experts = experts_of(workspace, (plan.tasks[0] for plan in plans.values()))
    plans = {path: replace(plan, experts=(experts[plan.tasks[0]],)) for path, plan in plans.items()}
    collect_all(plans, workspace.executor, replace=True)
    return plans


@dataclass(frozen=True)
class _Survey:
    task: str
    seed: int
    levels: int
    sticky: float
    expert: ExpertSpec


def survey(workspace: Workspace) -> pd.DataFrame:
    """A row for each try of an expert at a validation level: one without sticky actions, and one with them.

    The planner plays the tasks that no model trains on, in place of the paper's people.
    `layout` tells levels apart. It includes where the episode ends, so only a solved level has one.
    """
    study, folder = workspace.params.minihack, stage_path(workspace, "experts")
    check_minihack(study)
    trained = experts_of(workspace, (plan.tasks[0] for plan in planned(workspace).values()))
    surveys = {
        folder / f"{short_name(task)}-seed-{seed}.json": _Survey(
            task, seed, study.data.surveyed_levels, study.data.sticky, trained.get(task, PLANNER)
        )
        for task in roles(study)
        for seed in workspace.params.seeds
    }
    jobs = [
        Job(functools.partial(_play, each, path), has_key(path, "survey", VERSION, run_key(each)))
        for path, each in surveys.items()
    ]
    run_jobs("survey", jobs, workspace.executor)
    return pd.DataFrame(
        {"seed": each.seed, "task": each.task} | episode
        for path, each in surveys.items()
        for episode in read_manifest(path, "survey", VERSION, episodes=list[dict])["episodes"]
    )


def _play(each: _Survey, path: Path) -> None:
    episodes = []
    for sticky in dict.fromkeys((0.0, each.sticky)):
        with make_navigation(each.task, sticky) as env:
            for level in seed_levels("validation", each.seed)[: each.levels]:
                episode = record(env, each.task, level, 0, expert=each.expert)
                layout = fingerprint(episode.layout.hex()) if episode.success else None
                outcome = {"success": int(episode.success), "steps": len(episode), "layout": layout}
                episodes.append({"level": level, "sticky": sticky} | outcome)
    write_json(path, {"format": "unseen-survey", "version": VERSION, "key": run_key(each), "episodes": episodes})
