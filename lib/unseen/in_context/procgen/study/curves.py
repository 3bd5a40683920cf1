"""Return against the number of demonstrations, on the test games and on new levels of the training games."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.envs.procgen.games import normalized
from unseen.envs.tasks import short_name
from unseen.files import has_key, write_json
from unseen.in_context.agents import Consulting, ContextError
from unseen.in_context.checkpoints import read_config
from unseen.in_context.evaluation import load_agent, score
from unseen.in_context.procgen.study import courses
from unseen.in_context.procgen.study.courses import EvaluationSpec
from unseen.in_context.procgen.study.experts import teachers
from unseen.in_context.procgen.study.layout import (
    BASELINE_SHOTS,
    LEARNERS,
    LOOKUPS,
    checkpoint_path,
    obstacle,
    roles,
    stage_path,
)
from unseen.in_context.scores import VERSION, read_scores
from unseen.pipeline.jobs import Job, report_share
from unseen.pipeline.runs import run_jobs
from unseen.provenance import code_fingerprint, fingerprint

_MEASURES = ["return", "normalized_return", "success", "steps"]


@dataclass(frozen=True)
class _Match:
    name: str
    player: str | Path
    shots: int
    key: str


def play_all(workspace: Workspace) -> pd.DataFrame:
    """Play what is missing, and write procgen.csv: a row for each seed, agent, game and number of shots."""
    study = workspace.params.procgen
    if not (reason := obstacle(workspace, "curves")):
        run_jobs("evaluate", _jobs(workspace), workspace.executor)
    rows = [
        {"seed": seed, "agent": agent, "task": task, "shots": shots}
        | dict.fromkeys(_MEASURES)
        | {"role": role, "split": study.evaluation.split, "sticky": study.evaluation.sticky}
        | {"step_limit": study.evaluation.step_limit, "expert": study.experts.kind, "not_run": reason}
        | ({} if reason else _summary(task, scores_path(workspace, _player(agent, shots), task, seed, shots)))
        for task, role in roles(study).items()
        for agent, shots in _conditions(workspace, role)
        for seed in workspace.params.seeds
    ]
    write_table(workspace.table("procgen"), table := pd.DataFrame(rows), workspace.params.profile)
    return table


def scores_path(workspace: Workspace, agent: str, task: str, seed: int, shots: int) -> Path:
    return stage_path(workspace, "curves") / agent / f"seed-{seed}" / f"{short_name(task)}-{shots}-shot.json"


def demonstrations_path(workspace: Workspace, task: str, seed: int) -> Path:
    return stage_path(workspace, "curves") / "demonstrations" / f"seed-{seed}" / f"{short_name(task)}.json"


def _conditions(workspace: Workspace, role: str) -> list[tuple[str, int]]:
    counts = workspace.params.procgen.evaluation.shots
    counts = counts if role == "test" else (counts[0], counts[-1])
    return [(agent, shots) for agent in ("unseen", "paper", *LOOKUPS) for shots in counts] + [*BASELINE_SHOTS.items()]


def _player(agent: str, shots: int) -> str:
    return "random" if agent in LOOKUPS and not shots else agent


def _jobs(workspace: Workspace) -> list[Job]:
    """The matches of a course are one job, so that its demonstrations are drawn once."""
    study, rules, experts, jobs = workspace.params.procgen, workspace.params.procgen.evaluation, teachers(workspace), []
    for task, role in roles(study).items():
        levels, trained = (rules.levels, 0) if role == "test" else (rules.training_levels, study.data.levels)
        terms = rules.episodes, rules.sticky, rules.step_limit, rules.shots[-1], trained, experts[task]
        for seed in workspace.params.seeds:
            course, matches = EvaluationSpec(task, seed, rules.split, levels, *terms), {}
            for agent, shots in _conditions(workspace, role):
                name = _player(agent, shots)
                player = checkpoint_path(workspace, model, seed) if (model := name.rstrip("01")) in LEARNERS else name
                weights = read_config(player)["origin"]["key"] if isinstance(player, Path) else player
                key = fingerprint(weights, shots, course.key, code_fingerprint(__name__))
                if not has_key(path := scores_path(workspace, name, task, seed, shots), "scores", VERSION, key):
                    matches[path] = _Match(name, player, shots, key)
            work = functools.partial(_play, course, demonstrations_path(workspace, task, seed), matches)
            jobs.append(Job(work, not matches, levels, "gpu"))
    return jobs


def _play(course: EvaluationSpec, demonstrations: Path, matches: Mapping[Path, _Match]) -> None:
    stored, played = courses.prepare(course, demonstrations), 0
    results: dict[Path, dict[str, Any]] = {path: {"episodes": []} for path in matches}
    for batch in courses.in_batches(course.task, stored):
        for path, match in matches.items():
            agent = Consulting(course.teacher) if match.name == "expert" else load_agent(match.player, course.task)[1]
            shown = {level: episodes[: match.shots] for level, episodes in batch.items()}
            rules = course.episodes, course.sticky, course.seed, course.step_limit
            try:
                results[path]["episodes"] += score(match.name, agent, course.task, shown, *rules)
            except ContextError as error:
                results[path]["not_run"] = str(error)
            report_share((played := played + len(batch)) / (course.levels * len(matches)))
    for path, match in matches.items():
        head = {"format": "unseen-scores", "version": VERSION, "key": match.key}
        write_json(path, head | results[path] | {"skipped_levels": stored["skipped_levels"]})


def _summary(task: str, path: Path) -> dict[str, Any]:
    if "not_run" in (scores := read_scores(path)):
        return {"not_run": scores["not_run"]}
    episodes = pd.DataFrame(scores["episodes"])
    episodes["normalized_return"] = [normalized(task, each) for each in episodes["return"]]
    counts = {
        "levels": episodes["level"].nunique(),
        "episodes": len(episodes),
        "skipped_levels": scores["skipped_levels"],
    }
    return {name: episodes[name].mean() for name in _MEASURES} | counts
