"""The players of the MiniHack study, by name."""

from typing import Any

from unseen.in_context.agents import Player
from unseen.in_context.decoding import TrainedModel
from unseen.in_context.evaluation import EvaluationRun
from unseen.in_context.minihack.scripts import SCRIPTS
from unseen.in_context.minihack.study import checkpoint_path, evaluation_spec
from unseen.pipeline.workspace import Workspace


def trained_model(workspace: Workspace, agent: str, seed: int) -> TrainedModel:
    """One that 06_train trained. `bc` has the recipe of `transformer`."""
    settings = getattr(workspace.params.minihack, "transformer" if agent == "bc" else agent)
    return TrainedModel(checkpoint_path(workspace, agent, seed), type(settings))


def evaluation_run(workspace: Workspace, agent: str, task: str, seed: int, shots: int, **changes: Any) -> EvaluationRun:
    """`agent` is a script or a trained model, and `bc` plays as `bc0` or `bc1`.

    `changes` are fields of the evaluation spec, such as `levels` or `perturbation`.
    """
    player: Player = SCRIPTS[agent] if agent in SCRIPTS else trained_model(workspace, agent.rstrip("01"), seed)
    spec = evaluation_spec(workspace.params.minihack.evaluation, task, seed, **changes)
    return EvaluationRun(agent, player, shots, spec)
