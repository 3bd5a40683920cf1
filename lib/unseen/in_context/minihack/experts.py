"""How often the expert succeeds at each task of the study, and how many distinct levels the task has."""

import functools
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.custom import digest
from unseen.config.schema import MiniHack
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.files import has_key, read_manifest, write_json
from unseen.in_context.demonstrations import make_navigation, record
from unseen.in_context.evaluation import seed_levels
from unseen.in_context.expert_choice import advice, minihack_experts
from unseen.in_context.minihack.layout import stage_path
from unseen.in_context.procgen.expert import PLANNER, ExpertSpec
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import run_jobs
from unseen.provenance import code_fingerprint, fingerprint

VERSION = 1


@dataclass(frozen=True)
class _Survey:
    task: str
    seed: int
    levels: int
    sticky: float
    teacher: ExpertSpec

    @property
    def key(self) -> str:
        return fingerprint(asdict(self), digest(self.task), code_fingerprint(__name__))


def teachers(workspace: Workspace) -> dict[str, ExpertSpec]:
    """The expert of each task. Those that no model trains on are the planner's, in place of the paper's people."""
    study = workspace.params.minihack
    sets = study.data.tasks, *study.ablations.task_diversity, study.ablations.stochasticity.tasks
    trained = dict.fromkeys(task for tasks in sets for task in tasks)
    chosen = minihack_experts(workspace, study.data, trained, workspace.artifacts / "e3b" / "minihack")
    return dict.fromkeys(roles(study), PLANNER) | chosen


def survey(workspace: Workspace) -> pd.DataFrame:
    """Write minihack_experts.csv. Each level is a validation level, and gets one try at each stickiness."""
    study, folder = workspace.params.minihack, stage_path(workspace, "experts")
    surveys = {
        folder / f"{short_name(task)}-seed-{seed}.json": _Survey(
            task, seed, study.data.surveyed_levels, study.data.sticky, teacher
        )
        for task, teacher in teachers(workspace).items()
        for seed in workspace.params.seeds
    }
    jobs = [
        Job(functools.partial(_play, each, path), has_key(path, "survey", VERSION, each.key))
        for path, each in surveys.items()
    ]
    run_jobs("survey", jobs, workspace.executor)
    played = pd.DataFrame(
        {"seed": each.seed, "task": each.task} | episode
        for path, each in surveys.items()
        for episode in read_manifest(path, "survey", VERSION)["episodes"]
    )
    table = played.groupby(["seed", "task", "sticky"], as_index=False, sort=False).agg(
        success=("success", "mean"), steps=("steps", "mean"), levels=("level", "size")
    )
    # Two levels are told apart only if both were solved, since a layout includes where the episode ends.
    solved = played.dropna().drop_duplicates(["task", "level"]).groupby("task")["layout"]
    for column, counts in (("solved_levels", solved.size()), ("distinct_maps", solved.nunique())):
        table[column] = table["task"].map(counts).fillna(0).astype(int)
    table["role"] = table["task"].map(roles(study))
    write_table(workspace.table("minihack_experts"), table, workspace.params.profile)
    return table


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


def _play(each: _Survey, path: Path) -> None:
    episodes = []
    for sticky in dict.fromkeys((0.0, each.sticky)):
        with make_navigation(each.task, sticky) as env:
            for level in seed_levels("validation", each.seed)[: each.levels]:
                episode = record(env, each.task, level, 0, advise=advice(each.teacher, level, 0))
                layout = fingerprint(episode.layout.hex()) if episode.success else None
                outcome = {"success": int(episode.success), "steps": len(episode), "layout": layout}
                episodes.append({"level": level, "sticky": sticky} | outcome)
    write_json(path, {"format": "unseen-survey", "version": VERSION, "key": each.key, "episodes": episodes})
