"""Where our model attends while it follows a demonstration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from unseen.in_context.episodes import Episode
from unseen.in_context.models.steps import Steps
from unseen.in_context.models.transformer import Policy
from unseen.in_context.models.unseen import SpatialAttention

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
