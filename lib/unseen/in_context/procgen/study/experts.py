"""The study's experts, and their returns beside random play."""

import functools
import math
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.files import has_key, read_manifest, write_json
from unseen.in_context.agents import Agent, Consulting, Separately
from unseen.in_context.evaluation import score, seed_levels
from unseen.in_context.procgen.baselines import random_player
from unseen.in_context.procgen.expert import PLANNER, ExpertSpec
from unseen.in_context.procgen.study.layout import obstacle, roles, stage_path
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import run_jobs
from unseen.provenance import code_fingerprint, fingerprint

VERSION = 1


def teachers(workspace: Workspace) -> dict[str, ExpertSpec]:
    """The expert of each game. PPO agents are trained first, if they are missing."""
    study = workspace.params.procgen
    if study.experts.kind == "planner":
        return dict.fromkeys(roles(study), PLANNER)
    from unseen.in_context.learned.experts import train_experts  # It needs torch.

    levels = dict.fromkeys(roles(study), range(study.data.levels))
    return train_experts(levels, study.experts.ppo, stage_path(workspace, "experts"), workspace.executor)


def survey(workspace: Workspace) -> pd.DataFrame:
    """Write procgen_experts.csv: validation levels, played as the published PPO agents played, with no stickiness."""
    study, seeds, rows = workspace.params.procgen, workspace.params.seeds, []
    if reason := obstacle(workspace, "experts"):
        rows = [
            {"seed": seed, "agent": "expert", "task": task, "return": math.nan}
            for task in roles(study)
            for seed in seeds
        ]
    else:
        experts, folder = teachers(workspace), stage_path(workspace, "experts")
        paths = {(task, seed): folder / f"{short_name(task)}-seed-{seed}.json" for task in experts for seed in seeds}
        jobs = []
        for (task, seed), path in paths.items():
            terms = task, seed, study.experts.surveyed_levels, study.evaluation.step_limit
            key = fingerprint(terms, asdict(experts[task]), code_fingerprint(__name__))
            jobs.append(
                Job(functools.partial(_play, *terms, experts[task], key, path), has_key(path, "survey", VERSION, key))
            )
        run_jobs("survey", jobs, workspace.executor)
        for (task, seed), path in paths.items():
            episodes = pd.DataFrame(read_manifest(path, "survey", VERSION)["episodes"])
            for agent, played in episodes.groupby("agent"):
                means = {name: played[name].mean() for name in ("return", "success", "steps")}
                rows.append({"seed": seed, "agent": agent, "task": task} | means | {"levels": len(played)})
    table = pd.DataFrame(rows)
    table = table.assign(role=table["task"].map(roles(study)), expert=study.experts.kind, not_run=reason)
    write_table(workspace.table("procgen_experts"), table, workspace.params.profile)
    return table


def _play(task: str, seed: int, levels: int, step_limit: int, teacher: ExpertSpec, key: str, path: Path) -> None:
    agents: dict[str, Agent] = {"expert": Consulting(teacher), "random": Separately(random_player)}
    episodes = [
        row
        for name, agent in agents.items()
        for row in score(
            name, agent, task, {n: [] for n in seed_levels("validation", seed)[:levels]}, 1, 0, seed, step_limit
        )
    ]
    write_json(path, {"format": "unseen-survey", "version": VERSION, "key": key, "episodes": episodes})
