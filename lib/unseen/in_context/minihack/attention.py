"""Where our model attends while it follows a demonstration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import nn

from unseen.analysis.tables import write_table
from unseen.config.workspace import Workspace
from unseen.in_context.checkpoints import load_checkpoint
from unseen.in_context.demonstrations import relive
from unseen.in_context.episodes import Episode
from unseen.in_context.minihack.layout import checkpoint_path
from unseen.in_context.minihack.lookup import scores_path
from unseen.in_context.models.steps import Steps
from unseen.in_context.models.transformer import Policy
from unseen.in_context.models.unseen import SpatialAttention
from unseen.in_context.scores import read_scores

TARGETS = ("this cell", "a cell beside it", "farther away", "its own steps", "nothing")


@dataclass(frozen=True)
class Attention:
    shown: Episode
    played: Episode
    weights: np.ndarray  # (heads, steps played, steps shown and then played), of the last layer.

    def shares(self) -> np.ndarray:
        """(heads, TARGETS): the mean weight on each. The first three are steps of the demonstration."""
        here, there = self.played.steps["status"][:, None, :2], self.shown.steps["status"][:, :2]
        distance, on_shown = np.abs(here - there).max(axis=2), self.weights[..., : len(self.shown)]
        parts = [(on_shown * mask).sum(axis=2) for mask in (distance == 0, distance == 1, distance > 1)]
        parts += [self.weights[..., len(self.shown) :].sum(axis=2), 1 - self.weights.sum(axis=2)]
        return np.stack(parts, axis=2).mean(axis=1)


def attend(model: Policy, shown: Sequence[Episode], played: Episode) -> np.ndarray:
    """The episode is read in one pass, so the model keeps its last `memory` steps, where in play it keeps fewer."""
    layer = [module for module in model.modules() if isinstance(module, SpatialAttention)][-1]
    caught = []

    def catch(_: nn.Module, inputs: tuple) -> None:
        q, k, _values, relation = inputs
        caught.append(layer.weights(q, k, relation)[0])

    with layer.register_forward_pre_hook(catch), torch.inference_mode():
        model(Steps.of_sequences([[*shown, played]]), wanted=sum(map(len, shown)) + torch.arange(len(played))[None])
    return caught[0].unflatten(2, (-1, model.tokens_per_step)).sum(3).numpy()


def first_episode(workspace: Workspace, task: str, seed: int) -> Attention:
    """The first one played with a plain demonstration, not a chosen one."""
    scores = read_scores(scores_path(workspace, "plain", "unseen", task, seed))
    row = scores["episodes"][0]
    shown = relive(task, row["level"], *(scores[key][str(row["level"])][0] for key in ("demonstrations", "advice")))
    played = relive(task, row["level"], row["executed"], row["chosen"])
    return Attention(
        shown, played, attend(load_checkpoint(checkpoint_path(workspace, "unseen", seed)), [shown], played)
    )


def tabulate(workspace: Workspace) -> pd.DataFrame:
    """Write minihack_attention.csv: each head's share on each target, in each seed's first episode of each task."""
    table = pd.DataFrame(
        {"seed": seed, "task": task, "head": head, "target": target, "share": float(share)}
        for seed in workspace.params.seeds
        for task in workspace.params.minihack.evaluation.tasks
        for head, shares in enumerate(first_episode(workspace, task, seed).shares())
        for target, share in zip(TARGETS, shares, strict=True)
    )
    write_table(workspace.table("minihack_attention"), table, workspace.params.profile)
    return table
