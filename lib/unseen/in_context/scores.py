"""The in-context study's evaluator, for MiniHack and Procgen: it plays a seed's levels, and keeps the scores."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from unseen.config.seeds import generator, seed_levels
from unseen.envs.procgen.env import new_levels
from unseen.envs.procgen.games import is_procgen
from unseen.envs.tasks import make_navigation
from unseen.errors import UnseenError
from unseen.files import has_key, read_manifest, write_json
from unseen.in_context.agents import BUILT_IN, ContextError
from unseen.in_context.demonstrations import UnsolvedError, demonstrate, relive
from unseen.in_context.evaluation import (
    Shown,
    action_accuracy,
    digits,
    from_other_levels,
    leave_path,
    make_agent,
    score,
)
from unseen.in_context.expert import PLANNER, ExpertSpec
from unseen.in_context.sampler import with_wrong_actions
from unseen.in_context.settings import Evaluation
from unseen.pipeline.executor.dispatch import run_jobs
from unseen.pipeline.executor.settings import Executor
from unseen.pipeline.jobs import Job, Report, report_share
from unseen.pipeline.keys import run_key

VERSION = 1
_MOST_SKIPPED = 20  # Levels in a row that the expert cannot demonstrate.
_LEVELS_AT_ONCE = 20  # Of Procgen, whose demonstrations are in memory as frames: up to 1 GB.

Perturbation = Literal["same_level", "other_level", "off_path", "detours", "wrong_actions"]


@dataclass(frozen=True)
class EvaluationSpec:
    """What is played, whoever plays it: the first `levels` of the seed's own, and their demonstrations.

    MiniHack passes over a level that the expert cannot demonstrate, and Procgen one that training saw.
    """

    task: str
    seed: int
    split: str
    levels: int
    episodes: int
    sticky: float
    demonstrations: int = 1  # Of each level. A run shows the first few.
    step_limit: int | None = None  # In Procgen, it cuts the demonstrations too.
    # For MiniHack:
    perturbation: Perturbation = "same_level"
    amount: float = 0  # Of the perturbation: steps off the path, or the share of wrong actions.
    compared: bool = False  # Whether each episode also gets its in-context action accuracy, which slows play.
    spare_tasks: tuple[str, ...] = ()  # Where "other_level" borrows from, if the task has a single map.
    # For Procgen:
    expert: ExpertSpec = PLANNER
    trained_levels: int = 0  # Those of this game that training saw. Their twins under other numbers are passed over.
    demonstrations_file: Path | None = field(default=None, compare=False)  # Keeps them, since planning is slow.

    def __post_init__(self) -> None:
        if is_procgen(self.task) and (self.perturbation != "same_level" or self.compared):
            raise UnseenError(f"perturbations and action accuracy are for MiniHack, and not for {self.task}.")

    @classmethod
    def of(cls, evaluation: Evaluation, task: str, seed: int, **changes: Any) -> Self:
        plain = {name: getattr(evaluation, name) for name in ("split", "levels", "episodes", "sticky")}
        return cls(task, seed, **plain | changes)


@dataclass(frozen=True)
class EvaluationRun:
    """One agent on one spec, with `shots` demonstrations of each level."""

    name: str
    player: str | Path  # A built-in agent, a user's class, or a checkpoint.
    shots: int
    spec: EvaluationSpec

    @property
    def key(self) -> str:
        return run_key(self)


@dataclass(frozen=True)
class _Batch:
    """Levels that are played together."""

    shown: Shown
    facts: dict[str, float]  # Of all the spec's levels.
    openings: dict[int, list[int]] = field(default_factory=dict)


def run_evaluations(label: str, runs: Mapping[Path, EvaluationRun], executor: Executor) -> None:
    """Play each run whose scores are missing, or came from other settings, weights or code.

    The runs of a spec are one job, so that its demonstrations are recorded once.
    """
    groups: dict[tuple[EvaluationSpec, bool], dict[Path, EvaluationRun]] = {}
    for path, run in runs.items():
        groups.setdefault((run.spec, is_evaluated(run, path)), {})[path] = run
    jobs = [
        Job(functools.partial(_play, spec, group, report_share), done, sum(map(_cost, group.values())), "gpu")
        for (spec, done), group in groups.items()
    ]
    run_jobs(label, jobs, executor)


def is_evaluated(run: EvaluationRun, path: Path) -> bool:
    return has_key(path, "scores", VERSION, run.key)


def run_evaluation(run: EvaluationRun, path: Path) -> None:
    """Play one run in this process, as a part of some other job."""
    _play(run.spec, {path: run}, lambda share: None)


def read_scores(path: Path) -> dict[str, Any]:
    return read_manifest(path, "scores", VERSION, episodes=list[dict])


def read_demonstrations(path: Path) -> dict[str, Any]:
    """A spec's `demonstrations_file`. Under "levels", each demonstration is the actions that replay it."""
    return read_manifest(path, "demonstrations", VERSION, levels=dict[str, list[dict[str, str]]])


def relive_levels(task: str, levels: Mapping[str, list[dict[str, str]]]) -> Shown:
    return {int(level): [relive(task, int(level), **each) for each in shown] for level, shown in levels.items()}


def summarize(run: EvaluationRun, path: Path) -> dict[str, Any]:
    """A table's row. A run that could not be played has no return, and says why in `not_run`."""
    spec, scores = run.spec, read_scores(path)
    episodes = pd.DataFrame(scores["episodes"], columns=["return", "success", "steps"], dtype=float)
    return (
        {"seed": spec.seed, "agent": run.name, "task": spec.task, "shots": run.shots}
        | {column: episodes[column].mean() for column in episodes.columns}
        | {"split": spec.split, "sticky": spec.sticky, "levels": spec.levels, "episodes": len(episodes)}
        | {name: scores[name] for name in ("distinct_maps", "skipped_levels", "off_path", "not_run") if name in scores}
    )


def _cost(run: EvaluationRun) -> float:
    return run.spec.levels * run.spec.episodes * (1 if run.player in BUILT_IN else 8)


def _play(spec: EvaluationSpec, runs: Mapping[Path, EvaluationRun], report: Report) -> None:
    """Every run plays a batch of levels before the next batch is drawn. Its file is written after its last."""
    results: dict[Path, dict[str, Any]] = {
        path: {"format": "unseen-scores", "version": VERSION, "key": run.key, "episodes": []}
        for path, run in runs.items()
    }
    finished = 0
    for batch in _procgen_batches(spec) if is_procgen(spec.task) else [_minihack_batch(spec)]:
        for number, (path, run) in enumerate(runs.items(), 1):
            _add_scores(results[path], run, batch)
            if finished + len(batch.shown) == spec.levels:
                write_json(path, results.pop(path) | batch.facts)
            report((finished + len(batch.shown) * number / len(runs)) / spec.levels)
        finished += len(batch.shown)


def _add_scores(scores: dict[str, Any], run: EvaluationRun, batch: _Batch) -> None:
    spec, shown = run.spec, {level: episodes[: run.shots] for level, episodes in batch.shown.items()}
    if spec.demonstrations_file is None:
        for name, steps in (("demonstrations", "executed"), ("advice", "action")):  # What happened, and what was shown.
            actions = {level: [digits(each.steps[steps]) for each in episodes] for level, episodes in shown.items()}
            scores.setdefault(name, {}).update(actions)
    if "not_run" in scores:
        return
    _, agent = make_agent(run.player, spec.task, spec.expert)
    rules = spec.episodes, spec.sticky, spec.seed, spec.step_limit, batch.openings
    try:
        rows = score(run.name, agent, spec.task, shown, *rules)
    except ContextError as error:
        scores |= {"episodes": [], "not_run": str(error)}
        return
    for row in rows if spec.compared else []:
        played = relive(spec.task, row["level"], row["executed"], row["chosen"])
        row["action_accuracy"] = action_accuracy(played, shown[row["level"]])
    scores["episodes"] += rows


@functools.lru_cache(maxsize=32)
def _minihack_batch(spec: EvaluationSpec) -> _Batch:
    shown, skipped = _demonstrate_minihack(spec)
    facts: dict[str, float] = {
        "distinct_maps": len({each[0].layout for each in shown.values()}),
        "skipped_levels": skipped,
    }
    openings = {}
    if spec.perturbation == "other_level":
        shown = from_other_levels(shown, spec.spare_tasks, spec.sticky, spec.seed)
    elif spec.perturbation == "wrong_actions":
        for level, episodes in shown.items():
            rng = generator("wrong actions", spec.seed, level)
            shown[level] = [with_wrong_actions(episode, spec.amount, rng) for episode in episodes]
    elif spec.perturbation == "off_path":
        with make_navigation(spec.task, 0.0) as env:
            left = {level: leave_path(env, episodes[0], int(spec.amount)) for level, episodes in shown.items()}
        openings = {level: moves for level, (moves, _) in left.items()}
        facts["off_path"] = sum(distance for _, distance in left.values()) / len(left)
    return _Batch(shown, facts, openings)


def _demonstrate_minihack(spec: EvaluationSpec) -> tuple[Shown, int]:
    """The spec's levels with their demonstrations, and how many levels were passed over."""
    shown: Shown = {}
    in_a_row, detours = 0, spec.perturbation == "detours"
    with make_navigation(spec.task, spec.sticky) as env:
        for tried, level in enumerate(seed_levels(spec.split, spec.seed), 1):
            try:
                shown[level] = demonstrate(env, spec.task, level, spec.demonstrations, spec.seed, detours, spec.expert)
                in_a_row = 0
            except UnsolvedError:
                in_a_row += 1
            if len(shown) == spec.levels:
                return shown, tried - len(shown)
            if in_a_row == _MOST_SKIPPED:
                break
    raise UnseenError(
        f"the expert can demonstrate {len(shown)} of the first {tried} levels of {spec.task} at stickiness "
        f"{spec.sticky:g}, and {spec.levels} are needed. Choose another task, or lower the stickiness."
    )


def _procgen_batches(spec: EvaluationSpec) -> Iterator[_Batch]:
    """The demonstrations are kept as actions, and their frames are drawn again for a few levels at a time."""
    path, key = spec.demonstrations_file, run_key(spec)
    if path and has_key(path, "demonstrations", VERSION, key):
        stored = read_demonstrations(path)
    else:
        stored = _demonstrate_procgen(spec)
        if path:
            write_json(path, {"format": "unseen-demonstrations", "version": VERSION, "key": key} | stored)
    levels = sorted(stored["levels"], key=int)
    for first in range(0, len(levels), _LEVELS_AT_ONCE):
        some = {level: stored["levels"][level] for level in levels[first : first + _LEVELS_AT_ONCE]}
        yield _Batch(relive_levels(spec.task, some), {"skipped_levels": stored["skipped_levels"]})


def _demonstrate_procgen(spec: EvaluationSpec) -> dict[str, Any]:
    candidates = seed_levels(spec.split, spec.seed)
    levels = list(itertools.islice(new_levels(spec.task, candidates, range(spec.trained_levels)), spec.levels))
    if len(levels) < spec.levels:
        raise UnseenError(f"only {len(levels)} levels of {spec.task} are new, and {spec.levels} are needed.")
    shown = {}
    with make_navigation(spec.task, spec.sticky) as env:
        for level in levels:
            episodes = demonstrate(
                env, spec.task, level, spec.demonstrations, spec.seed, expert=spec.expert, step_limit=spec.step_limit
            )
            shown[str(level)] = [
                {"executed": digits(each.steps["executed"]), "chosen": digits(each.steps["action"])}
                for each in episodes
            ]
    return {"levels": shown, "skipped_levels": levels[-1] + 1 - candidates[0] - len(levels)}
