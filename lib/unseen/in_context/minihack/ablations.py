"""Running an ablation: train each setting, check its knob, and play the test tasks with one demonstration."""

import functools
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from unseen.analysis.tables import read_table, write_table
from unseen.config.workspace import Workspace
from unseen.envs.tasks import short_name
from unseen.in_context.minihack import knobs
from unseen.in_context.minihack.layout import ABLATIONS, check_minihack, stage_path
from unseen.in_context.minihack.players import course
from unseen.in_context.minihack.variants import variants
from unseen.in_context.scores import EvaluationRun, is_evaluated, run_evaluation, summarize
from unseen.in_context.training import TrainingRun, cost, is_trained, train, train_runs
from unseen.pipeline.jobs import Job
from unseen.pipeline.runs import run_jobs, trains_apart

_BASELINES = ("homing", "hashmap", "random")


def run_ablation(workspace: Workspace, ablation: str) -> pd.DataFrame:
    """Its rows of ablations.csv, which are also stored. What another ablation has trained or played is reused."""
    check_minihack(workspace.params.minihack)
    runs = {seed: variants(workspace, ablation, seed) for seed in workspace.params.seeds}
    if trains_apart(workspace.executor):
        every = [run for settings in runs.values() for run in settings.values()]
        train_runs("train", {_folder(workspace, run.key) / "checkpoint": run for run in every}, workspace.executor)
    jobs = []
    for seed, settings in runs.items():
        for run in settings.values():
            out = _folder(workspace, run.key) / "checkpoint"
            matches = _matches(workspace, ablation, run.agent, out, seed)
            done = is_trained(run, out) and all(is_evaluated(match, path) for path, match in matches.items())
            jobs.append(Job(functools.partial(_train_and_play, run, out, matches), done, cost(run), "gpu"))
        for agent in _BASELINES:
            for path, match in _matches(workspace, ablation, agent, agent, seed).items():
                jobs.append(Job(functools.partial(run_evaluation, match, path), is_evaluated(match, path)))
    run_jobs(ablation, jobs, workspace.executor)
    table = pd.DataFrame(row for seed in runs for row in _rows(workspace, ablation, runs[seed], seed))
    write_table(_part_path(workspace, ablation), table, workspace.params.profile)
    return table.assign(profile=workspace.params.profile)


def join_ablations(workspace: Workspace) -> None:
    """Write ablations.csv."""
    table = pd.concat(read_table(_part_path(workspace, ablation)) for ablation in ABLATIONS)
    write_table(workspace.table("ablations"), table.drop(columns="profile"), workspace.params.profile)


def _part_path(workspace: Workspace, ablation: str) -> Path:
    return stage_path(workspace, "ablations") / f"{ablation}.csv"


def _folder(workspace: Workspace, name: str) -> Path:
    """Outside DVC's view, since several stages write here."""
    return stage_path(workspace, "shared") / name


def _matches(
    workspace: Workspace, ablation: str, name: str, player: str | Path, seed: int
) -> dict[Path, EvaluationRun]:
    study = workspace.params.minihack
    stickiness = study.ablations.stochasticity.sticky if ablation == "stochasticity" else [study.evaluation.sticky]
    folder = player.parent if isinstance(player, Path) else _folder(workspace, f"{player}-seed-{seed}")
    return {
        folder / f"{short_name(task)}-sticky-{sticky}.json": EvaluationRun(
            name, player, 1, course(workspace, task, seed, sticky=sticky)
        )
        for task in study.ablations.tasks
        for sticky in stickiness
    }


def _train_and_play(run: TrainingRun, out: Path, matches: dict[Path, EvaluationRun]) -> None:
    if not is_trained(run, out):
        train(run, out)
    for path, match in matches.items():
        if not is_evaluated(match, path):
            run_evaluation(match, path)


def _rows(workspace: Workspace, ablation: str, runs: dict[str, TrainingRun], seed: int) -> Sequence[dict]:
    checkpoints = {setting: _folder(workspace, run.key) / "checkpoint" for setting, run in runs.items()}
    measured = {setting: knobs.measure(ablation, run, checkpoints[setting]) for setting, run in runs.items()}
    knobs.check(ablation, measured, checkpoints)
    players: list[tuple[str, str, str | Path, dict]] = [
        (setting, run.agent, checkpoints[setting], {"measured": measured[setting], "updates": run.settings.steps})
        for setting, run in runs.items()
    ]
    players += [("baseline", agent, agent, {}) for agent in _BASELINES]
    return [
        {"ablation": ablation, "setting": setting} | summarize(match, path) | facts
        for setting, name, player, facts in players
        for path, match in _matches(workspace, ablation, name, player, seed).items()
    ]
