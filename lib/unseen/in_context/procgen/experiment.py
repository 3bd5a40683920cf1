"""What the three Procgen notebooks share: the games' roles, their experts, and where the files are."""

from pathlib import Path

from unseen.envs.procgen.wheel import why_not
from unseen.envs.tasks import short_name
from unseen.in_context.expert import PLANNER, ExpertSpec
from unseen.in_context.task_lists import check_tasks
from unseen.params import Procgen
from unseen.pipeline.workspace import Workspace

TRAINED = ("transformer", "unseen", "paper", "bc")  # `bc` plays as bc0 without a demonstration, and as bc1 with one.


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


def roles(procgen: Procgen) -> dict[str, str]:
    return dict.fromkeys(procgen.evaluation.tasks, "test") | dict.fromkeys(procgen.data.tasks, "training")


def check_procgen(procgen: Procgen) -> None:
    lists = {"procgen.data.tasks": procgen.data.tasks}, {"procgen.evaluation.tasks": procgen.evaluation.tasks}
    check_tasks(*lists, procgen=True)


def why_not_run(workspace: Workspace, *stages: str) -> str:
    """Why Procgen cannot run on this machine; empty if it can. The stages' folders are there for DVC either way."""
    check_procgen(workspace.params.procgen)
    for stage in stages:
        stage_path(workspace, stage).mkdir(parents=True, exist_ok=True)
    if reason := why_not():
        workspace.fall_back(f"Procgen cannot run. {reason}", "procgen_experts", "`return`.notna()")
    return reason


def game_experts(workspace: Workspace) -> dict[str, ExpertSpec]:
    """The expert of each game. PPO agents are trained first, if they are missing."""
    procgen = workspace.params.procgen
    if procgen.experts.kind == "planner":
        return dict.fromkeys(roles(procgen), PLANNER)
    from unseen.in_context.learned_experts import train_experts  # It needs torch.

    levels = dict.fromkeys(roles(procgen), range(procgen.data.levels))
    return train_experts(levels, procgen.experts.ppo, stage_path(workspace, "experts"), workspace.executor)
