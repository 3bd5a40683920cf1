"""What the study's experiments share: its trained models as players, and its courses."""

from pathlib import Path
from typing import Any

from unseen.config.workspace import Workspace
from unseen.in_context.agents import BUILT_IN
from unseen.in_context.minihack.layout import checkpoint_path
from unseen.in_context.scores import EvaluationRun, EvaluationSpec


def course(workspace: Workspace, task: str, seed: int, **changes: Any) -> EvaluationSpec:
    evaluation = workspace.params.minihack.evaluation
    limit = evaluation.step_limit if task in evaluation.limited_tasks else None
    return EvaluationSpec.of(evaluation, task, seed, step_limit=limit, **changes)


def match(workspace: Workspace, agent: str, shots: int, played: EvaluationSpec) -> EvaluationRun:
    """`agent` is built in, or is `unseen`, `paper`, `bc0` or `bc1`."""
    player: str | Path = agent if agent in BUILT_IN else checkpoint_path(workspace, agent.rstrip("01"), played.seed)
    return EvaluationRun(agent, player, shots, played)
