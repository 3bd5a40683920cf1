"""Where the MiniHack study's files are, what its agents play, and whether its settings agree with each other."""

from collections import Counter
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unseen.config.loading import replace_settings
from unseen.envs.tasks import short_name
from unseen.errors import UnseenError, about_key, suggest
from unseen.in_context.dataset import TrainingSet
from unseen.in_context.evaluation import EvaluationSpec
from unseen.in_context.minihack.task import MiniHackTask
from unseen.in_context.task_lists import check_tasks
from unseen.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from unseen.in_context.minihack.settings import MiniHack, MiniHackEvaluation, Scaling

ABLATIONS = ("burstiness", "stochasticity", "dataset_size", "model_size", "task_diversity", "reward_tokens", "recipe")


def stage_path(workspace: Workspace, stage: str) -> Path:
    return workspace.artifacts / "minihack" / stage


def dataset_path(workspace: Workspace, task: str, sticky: float | None = None) -> Path:
    """The study's dataset of a task; with `sticky`, that of the stochasticity ablation."""
    return stage_path(workspace, "data") / ("main" if sticky is None else f"sticky-{sticky}") / short_name(task)


def training_set(workspace: Workspace) -> TrainingSet:
    data = workspace.params.minihack.data
    return TrainingSet(tuple(dataset_path(workspace, task) for task in data.tasks), data.levels // len(data.tasks))


def checkpoint_path(workspace: Workspace, agent: str, seed: int) -> Path:
    return stage_path(workspace, "train") / agent / f"seed-{seed}"


def snapshot_updates(study: "MiniHack") -> tuple[int, ...]:
    """When `transformer` keeps a snapshot. They are closer together early on, where it changes fast."""
    count, steps = study.curves.snapshots, study.transformer.steps
    return tuple(sorted({max(round(steps * (number / count) ** 2), 1) for number in range(1, count + 1)}))


def evaluation_spec(evaluation: "MiniHackEvaluation", task: str, seed: int, **changes: Any) -> EvaluationSpec:
    """The levels that every agent of a seed plays. Only the tasks in `limited_tasks` stop early."""
    limit = evaluation.step_limit if task in evaluation.limited_tasks else None
    return EvaluationSpec.of(evaluation, MiniHackTask(task), seed, step_limit=limit, **changes)


def check_minihack(study: "MiniHack") -> None:
    """What the settings classes cannot know: that tasks exist, and that the sections agree with each other."""
    ablations = study.ablations
    trained = {
        "minihack.data.tasks": study.data.tasks,
        "minihack.ablations.stochasticity.tasks": ablations.stochasticity.tasks,
        "minihack.ablations.task_diversity": [task for tasks in ablations.task_diversity for task in tasks],
    }
    check_tasks(
        MiniHackTask,
        trained,
        {
            "minihack.evaluation.tasks": study.evaluation.tasks,
            "minihack.ablations.tasks": ablations.tasks,
            "minihack.curves.untouched_tasks": study.curves.untouched_tasks,
        },
        {
            "minihack.failure_modes.tasks": study.failure_modes.tasks,
            "minihack.evaluation.limited_tasks": study.evaluation.limited_tasks,
        },
    )
    if both := set(study.curves.untouched_tasks) & set(study.evaluation.tasks):
        raise UnseenError(f"params.yaml: minihack.curves.untouched_tasks: {min(both)} is a test task too.")
    sizes = [len(tasks) for tasks in (*ablations.task_diversity, study.data.tasks)]
    if sizes != sorted(set(sizes)):
        raise UnseenError(
            "params.yaml: minihack.ablations.task_diversity: each set should have more tasks than the one before, "
            f"and fewer than the {sizes[-1]} of minihack.data.tasks."
        )
    longest = max(ablations.episodes_per_sequence, *(each.levels_needed for each in study.recipes.values()))
    fewest = replace(study.ablated, episodes_per_sequence=ablations.episodes_per_sequence).levels_needed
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
    if ablations.context <= (least := 2 * study.paper.memory):
        raise UnseenError(f"params.yaml: minihack.ablations.context: should be above {least}, twice a model's memory.")
    switches = [field.name for field in fields(study.transformer)]
    for name, count in Counter(name for step in ablations.recipe for name in step).items():
        if name not in switches or count > 1:
            problem = (
                "is listed twice." if count > 1 else f"is no key of minihack.transformer. {suggest(name, switches)}"
            )
            raise UnseenError(f"params.yaml: minihack.ablations.recipe: '{name}' {problem}")


def check_scaling(study: "MiniHack", scaling: "Scaling") -> None:
    """Likewise, for the section `scaling`."""
    trained = {"scaling.few_tasks": scaling.few_tasks, "scaling.experts.task": [scaling.experts.task]}
    played = {f"scaling.evaluation.{key}": getattr(scaling.evaluation, key) for key in ("tasks", "limited_tasks")}
    check_tasks(MiniHackTask, trained, {"minihack.ablations.tasks": study.ablations.tasks}, played)
    if len(scaling.few_tasks) >= (many := len(study.data.tasks)):
        raise UnseenError(f"params.yaml: scaling.few_tasks: should have fewer than the {many} of minihack.data.tasks.")
    if scaling.evaluation.tasks[0] in (*scaling.few_tasks, *study.data.tasks):
        raise UnseenError("params.yaml: scaling.evaluation.tasks: the first should be one that no model trains on.")
    if scaling.levels < (least := many * scaling.paper.levels_needed):
        raise UnseenError(f"params.yaml: scaling.levels: should be at least {least}, to fill a sequence in each task.")
    if len({next(iter(each)) for each in scaling.switches}) < len(scaling.switches):
        raise UnseenError("params.yaml: scaling.switches: each is named by its first key, so those must differ.")
    with about_key("scaling.switches"):
        for switches in scaling.switches:
            replace_settings(scaling.paper, **switches | {"steps": scaling.switch_steps})
