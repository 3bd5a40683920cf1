"""What the Procgen notebooks share: the games' roles, their experts, what is played, and where the files are."""

from pathlib import Path
from typing import TYPE_CHECKING

from unseen.config.loading import replace_settings
from unseen.envs.procgen.wheel import why_not
from unseen.envs.tasks import short_name
from unseen.errors import about_key
from unseen.in_context.evaluation import EvaluationSpec
from unseen.in_context.procgen.recipe import PixelRecipe
from unseen.in_context.procgen.task import ProcgenTask
from unseen.in_context.task import Expert
from unseen.in_context.task_lists import check_tasks
from unseen.pipeline.executor.dispatch import run_all
from unseen.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from unseen.in_context.procgen.settings import Procgen


def stage_path(workspace: Workspace, stage: str) -> Path:
    return workspace.artifacts / "procgen" / stage


def dataset_path(workspace: Workspace, task: str) -> Path:
    return stage_path(workspace, "data") / short_name(task)


def checkpoint_path(workspace: Workspace, agent: str, seed: int) -> Path:
    return stage_path(workspace, "train") / agent / f"seed-{seed}"


def scores_path(workspace: Workspace, stage: str, agent: str, task: str, seed: int, shots: int) -> Path:
    return stage_path(workspace, stage) / agent / f"seed-{seed}" / f"{short_name(task)}-{shots}-shot.json"


def demonstrations_path(workspace: Workspace, task: str, seed: int, stage: str = "curves") -> Path:
    return stage_path(workspace, stage) / "demonstrations" / f"seed-{seed}" / f"{short_name(task)}.json"


def roles(procgen: "Procgen") -> dict[str, str]:
    return dict.fromkeys(procgen.evaluation.tasks, "test") | dict.fromkeys(procgen.data.tasks, "training")


def check_procgen(procgen: "Procgen") -> None:
    lists = {"procgen.data.tasks": procgen.data.tasks}, {"procgen.evaluation.tasks": procgen.evaluation.tasks}
    check_tasks(ProcgenTask, *lists)
    cloning(procgen)


def cloning(procgen: "Procgen") -> PixelRecipe:
    """The settings of behavioural cloning."""
    with about_key("procgen.bc"):
        return replace_settings(procgen.transformer, **procgen.bc)


def why_not_run(workspace: Workspace, *stages: str) -> str:
    """Why Procgen cannot run on this machine; empty if it can. The stages' folders are there for DVC either way."""
    check_procgen(workspace.params.procgen)
    for stage in stages:
        stage_path(workspace, stage).mkdir(parents=True, exist_ok=True)
    if reason := why_not():
        workspace.fall_back(f"Procgen cannot run. {reason}", "procgen_experts", "`return`.notna()")
    return reason


def game_experts(workspace: Workspace) -> dict[str, Expert | None]:
    """Each game's PPO agent, which is trained first if it is missing; or None, for the planner."""
    procgen = workspace.params.procgen
    if procgen.experts.kind == "planner":
        return dict.fromkeys(roles(procgen))
    from unseen.in_context.ppo import LearnedExpert  # These need torch.
    from unseen.in_context.procgen.impala import ImpalaRun

    runs = {
        stage_path(workspace, "experts") / short_name(task): ImpalaRun(
            ProcgenTask(task), range(procgen.data.levels), procgen.experts.ppo
        )
        for task in roles(procgen)
    }
    run_all("train experts", runs, workspace.executor)
    return {run.task.name: LearnedExpert(run, folder) for folder, run in runs.items()}


def evaluation_spec(workspace: Workspace, task: str, expert: Expert | None, role: str, seed: int) -> EvaluationSpec:
    """What every agent of a seed plays in a game. `role` is `test`, `training`, `stickier` or `control`."""
    procgen, is_trained = workspace.params.procgen, role in ("training", "control")
    rules = procgen.evaluation
    game = ProcgenTask(task, expert, rules.step_limit, procgen.data.levels if is_trained else 0)
    if role == "control":
        plain = {"levels": rules.control_levels, "step_limit": rules.step_limit, "demonstrations": 0}
        return EvaluationSpec.of(rules, game, seed, **plain)
    return EvaluationSpec.of(
        rules,
        game,
        seed,
        levels=rules.training_levels if is_trained else rules.levels,
        sticky=rules.stickier if role == "stickier" else rules.sticky,
        step_limit=rules.step_limit,
        demonstrations=rules.shots[-1],
        demonstrations_file=demonstrations_path(workspace, task, seed, "curves" + "/stickier" * (role == "stickier")),
    )
