"""Matches: one agent on one course of levels. Their scores are stored, and not played twice."""

import functools
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from unseen.config.custom import digest, named_in
from unseen.config.schema import Evaluation
from unseen.config.seeds import generator
from unseen.config.workspace import Executor
from unseen.errors import UnseenError
from unseen.files import has_key, read_manifest, write_json
from unseen.in_context.agents import BUILT_IN, ContextError
from unseen.in_context.augmentation import with_wrong_actions
from unseen.in_context.checkpoints import read_config
from unseen.in_context.demonstrations import UnsolvedError, demonstrate, make_navigation, relive
from unseen.in_context.evaluation import (
    Shown,
    action_accuracy,
    digits,
    from_other_levels,
    load_agent,
    score,
    seed_levels,
)
from unseen.in_context.perturbations import leave_path
from unseen.pipeline.jobs import Job, report_share
from unseen.pipeline.runs import run_jobs
from unseen.provenance import code_fingerprint, fingerprint

VERSION = 1
_MOST_SKIPPED = 20  # Levels in a row that the expert cannot demonstrate.

Perturbation = Literal["same_level", "other_level", "off_path", "detours", "wrong_actions"]


@dataclass(frozen=True)
class EvaluationSpec:
    """What is played, whoever plays it: the first `levels` of the seed's own that the expert can demonstrate."""

    task: str
    seed: int
    split: str
    levels: int
    episodes: int
    sticky: float
    demonstrations: int = 1  # Of each level. A match shows the first few.
    step_limit: int | None = None
    perturbation: Perturbation = "same_level"
    amount: float = 0  # Of the perturbation: steps off the path, or the share of wrong actions.
    compared: bool = False  # Whether each episode also gets its in-context action accuracy, which slows play.
    spare_tasks: tuple[str, ...] = ()  # Where "other_level" borrows from, if the task has a single map.

    @classmethod
    def of(cls, evaluation: Evaluation, task: str, seed: int, **changes: Any) -> Self:
        plain = {name: getattr(evaluation, name) for name in ("split", "levels", "episodes", "sticky")}
        return cls(task, seed, **plain | changes)


@dataclass(frozen=True)
class EvaluationRun:
    name: str
    player: str | Path  # A built-in agent, a user's class, or a checkpoint.
    shots: int
    spec: EvaluationSpec

    @property
    def key(self) -> str:
        player = read_config(self.player)["origin"]["key"] if isinstance(self.player, Path) else self.player
        files = [digest(name) for name in named_in(asdict(self))]
        return fingerprint(asdict(self) | {"player": player}, files, code_fingerprint(__name__))


@dataclass(frozen=True)
class _Prepared:
    shown: Shown
    openings: dict[int, list[int]]
    facts: dict[str, float]


def run_evaluations(label: str, matches: Mapping[Path, EvaluationRun], executor: Executor) -> None:
    """Play each match whose scores are missing, or came from other settings, weights or code.

    The matches of a course are one job, so that its demonstrations are recorded once.
    """
    groups: dict[tuple[EvaluationSpec, bool], dict[Path, EvaluationRun]] = {}
    for path, match in matches.items():
        groups.setdefault((match.spec, is_evaluated(match, path)), {})[path] = match
    jobs = [
        Job(functools.partial(_play_group, group), done, sum(map(_cost, group.values())), "gpu")
        for (_, done), group in groups.items()
    ]
    run_jobs(label, jobs, executor)


def is_evaluated(match: EvaluationRun, path: Path) -> bool:
    return has_key(path, "scores", VERSION, match.key)


def run_evaluation(match: EvaluationRun, path: Path) -> None:
    course, prepared = match.spec, _prepare(match.spec)
    shown = {level: episodes[: match.shots] for level, episodes in prepared.shown.items()}
    scores: dict[str, Any] = {"format": "unseen-scores", "version": VERSION, "key": match.key} | prepared.facts
    for name, field in (("demonstrations", "executed"), ("advice", "action")):  # What happened, and what was shown.
        scores[name] = {level: [digits(each.steps[field]) for each in episodes] for level, episodes in shown.items()}
    rules = (course.episodes, course.sticky, course.seed, course.step_limit, prepared.openings)
    try:
        scores["episodes"] = score(match.name, load_agent(match.player, course.task)[1], course.task, shown, *rules)
    except ContextError as error:
        scores |= {"episodes": [], "not_run": str(error)}
    for row in scores["episodes"] if course.compared else []:
        played = relive(course.task, row["level"], row["executed"], row["chosen"])
        row["action_accuracy"] = action_accuracy(played, shown[row["level"]])
    write_json(path, scores)


def read_scores(path: Path) -> dict[str, Any]:
    return read_manifest(path, "scores", VERSION)


def summarize(match: EvaluationRun, path: Path) -> dict[str, Any]:
    """A table's row. A match that could not be played has no return, and says why in `not_run`."""
    course, scores = match.spec, read_scores(path)
    episodes = pd.DataFrame(scores["episodes"], columns=["return", "success", "steps"], dtype=float)
    return (
        {"seed": course.seed, "agent": match.name, "task": course.task, "shots": match.shots}
        | {column: episodes[column].mean() for column in episodes.columns}
        | {"split": course.split, "sticky": course.sticky, "levels": course.levels, "episodes": len(episodes)}
        | {name: scores[name] for name in ("distinct_maps", "skipped_levels", "off_path", "not_run") if name in scores}
    )


def _cost(match: EvaluationRun) -> float:
    return match.spec.levels * match.spec.episodes * (1 if match.player in BUILT_IN else 8)


def _play_group(group: Mapping[Path, EvaluationRun]) -> None:
    for number, (path, match) in enumerate(group.items()):
        run_evaluation(match, path)
        report_share((number + 1) / len(group))


@functools.lru_cache(maxsize=32)
def _prepare(course: EvaluationSpec) -> _Prepared:
    shown, skipped = _demonstrate(course)
    facts: dict[str, float] = {
        "distinct_maps": len({each[0].layout for each in shown.values()}),
        "skipped_levels": skipped,
    }
    openings = {}
    if course.perturbation == "other_level":
        shown = from_other_levels(shown, course.spare_tasks, course.sticky, course.seed)
    elif course.perturbation == "wrong_actions":
        for level, episodes in shown.items():
            rng = generator("wrong actions", course.seed, level)
            shown[level] = [with_wrong_actions(episode, course.amount, rng) for episode in episodes]
    elif course.perturbation == "off_path":
        with make_navigation(course.task, 0.0) as env:
            left = {level: leave_path(env, episodes[0], int(course.amount)) for level, episodes in shown.items()}
        openings = {level: moves for level, (moves, _) in left.items()}
        facts["off_path"] = sum(distance for _, distance in left.values()) / len(left)
    return _Prepared(shown, openings, facts)


def _demonstrate(course: EvaluationSpec) -> tuple[Shown, int]:
    """The course's levels with their demonstrations, and how many levels were passed over."""
    shown: Shown = {}
    in_a_row, detours = 0, course.perturbation == "detours"
    with make_navigation(course.task, course.sticky) as env:
        for tried, level in enumerate(seed_levels(course.split, course.seed), 1):
            try:
                shown[level] = demonstrate(env, course.task, level, course.demonstrations, course.seed, detours)
                in_a_row = 0
            except UnsolvedError:
                in_a_row += 1
            if len(shown) == course.levels:
                return shown, tried - len(shown)
            if in_a_row == _MOST_SKIPPED:
                break
    raise UnseenError(
        f"the expert can demonstrate {len(shown)} of the first {tried} levels of {course.task} at stickiness "
        f"{course.sticky:g}, and {course.levels} are needed. Choose another task, or lower the stickiness."
    )
