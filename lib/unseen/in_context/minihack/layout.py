"""Where the MiniHack study's files are, what its agents play, and whether its settings agree with each other."""

from collections import Counter
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from unseen.envs.tasks import short_name
from unseen.errors import UnseenError, suggest
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.minihack.recipe import GlyphConfig, PaperConfig
from unseen.in_context.minihack.settings import MiniHackEvaluation
from unseen.in_context.scores import EvaluationRun, EvaluationSpec
from unseen.in_context.task_lists import check_tasks
from unseen.params import MiniHack
from unseen.pipeline.workspace import Workspace

ABLATIONS = (
    "burstiness",
    "stochasticity",
    "dataset_size",
    "model_size",
    "task_diversity",
    "reward_tokens",
    "architecture",
    "recipe",
)
MODELS = ("transformer", "unseen", "paper")


def stage_path(workspace: Workspace, stage: str) -> Path:
    return workspace.artifacts / "minihack" / stage


def dataset_path(workspace: Workspace, task: str, sticky: float | None = None) -> Path:
    """The study's dataset of a task; with `sticky`, that of the stochasticity ablation."""
    return stage_path(workspace, "data") / ("main" if sticky is None else f"sticky-{sticky}") / short_name(task)


def checkpoint_path(workspace: Workspace, agent: str, seed: int) -> Path:
    return stage_path(workspace, "train") / agent / f"seed-{seed}"


def snapshot_updates(study: MiniHack) -> tuple[int, ...]:
    """When `transformer` keeps a snapshot. They are closer together early on, where it changes fast."""
    count, steps = study.curves.snapshots, study.transformer.steps
    return tuple(sorted({max(round(steps * (number / count) ** 2), 1) for number in range(1, count + 1)}))


def evaluation_spec(evaluation: MiniHackEvaluation, task: str, seed: int, **changes: Any) -> EvaluationSpec:
    """The levels that every agent of a seed plays. Only the tasks in `limited_tasks` stop early."""
    limit = evaluation.step_limit if task in evaluation.limited_tasks else None
    return EvaluationSpec.of(evaluation, task, seed, step_limit=limit, **changes)


def evaluation_run(workspace: Workspace, agent: str, task: str, seed: int, shots: int, **changes: Any) -> EvaluationRun:
    """`agent` is built in, or one that 06_train trained: one of MODELS, or `bc` playing as `bc0` or `bc1`.

    `changes` are fields of the evaluation spec, such as `levels` or `perturbation`.
    """
    player: str | Path = agent if agent in BUILT_IN else checkpoint_path(workspace, agent.rstrip("01"), seed)
    spec = evaluation_spec(workspace.params.minihack.evaluation, task, seed, **changes)
    return EvaluationRun(agent, player, shots, spec)


def levels_needed(model: GlyphConfig) -> int:
    """Of each training task, to fill a sequence."""
    is_one_level = isinstance(model, PaperConfig) and model.one_level and model.burstiness == 1
    return 1 if is_one_level else model.episodes_per_sequence


def check_minihack(study: MiniHack) -> None:
    """What the schema cannot know: that tasks exist, and that the sections agree with each other."""
    ablations = study.ablations
    trained = {
        "minihack.data.tasks": study.data.tasks,
        "minihack.ablations.stochasticity.tasks": ablations.stochasticity.tasks,
        "minihack.ablations.task_diversity": [task for tasks in ablations.task_diversity for task in tasks],
    }
    check_tasks(
        trained,
        {"minihack.evaluation.tasks": study.evaluation.tasks, "minihack.ablations.tasks": ablations.tasks},
        {
            "minihack.failure_modes.tasks": study.failure_modes.tasks,
            "minihack.evaluation.limited_tasks": study.evaluation.limited_tasks,
        },
    )
    sizes = [len(tasks) for tasks in (*ablations.task_diversity, study.data.tasks)]
    if sizes != sorted(set(sizes)):
        raise UnseenError(
            "params.yaml: minihack.ablations.task_diversity: each set should have more tasks than the one before, "
            f"and fewer than the {sizes[-1]} of minihack.data.tasks."
        )
    longest = max(ablations.episodes_per_sequence, *(levels_needed(getattr(study, name)) for name in MODELS))
    fewest = levels_needed(
        replace(getattr(study, ablations.model), episodes_per_sequence=ablations.episodes_per_sequence)
    )
    for key, levels, tasks, episodes in (
        ("data.levels", study.data.levels, sizes[-1], longest),
        ("ablations.dataset_size", ablations.dataset_size[0], sizes[-1], fewest),
        ("ablations.stochasticity.levels", ablations.stochasticity.levels, len(ablations.stochasticity.tasks), fewest),
    ):
        if levels < tasks * episodes:
            raise UnseenError(
                f"params.yaml: minihack.{key}: should be at least {tasks * episodes}, "
                "to fill a sequence in each training task."
            )
    if len({levels // sizes[-1] for levels in ablations.dataset_size}) < len(ablations.dataset_size):
        raise UnseenError(
            f"params.yaml: minihack.ablations.dataset_size: two sizes give each of the {sizes[-1]} tasks "
            "the same number of levels."
        )
    if ablations.context <= (least := 2 * max(study.paper.memory, study.unseen.memory)):
        raise UnseenError(f"params.yaml: minihack.ablations.context: should be above {least}, twice a model's memory.")
    switches = [field.name for field in fields(PaperConfig)]
    for name, count in Counter(name for step in ablations.recipe for name in step).items():
        if name not in switches or count > 1:
            problem = (
                "is listed twice." if count > 1 else f"is no key of minihack.transformer. {suggest(name, switches)}"
            )
            raise UnseenError(f"params.yaml: minihack.ablations.recipe: '{name}' {problem}")
    if both := set(ablations.architecture) & set(study.unseen.without):
        raise UnseenError(
            f"params.yaml: minihack.ablations.architecture: {both.pop()} is already in minihack.unseen.without."
        )
