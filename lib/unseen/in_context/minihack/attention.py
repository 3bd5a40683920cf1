"""Where a model attends while it follows a demonstration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from unseen.in_context.episodes import Episode
from unseen.in_context.models.attention import Span
from unseen.in_context.models.paper import PaperModel
from unseen.in_context.models.steps import Steps
from unseen.in_context.models.transformer import Policy, ages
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
    if isinstance(model, PaperModel):
        return _softmax_weights(model, shown, played)
    layer = [module for module in model.modules() if isinstance(module, SpatialAttention)][-1]
    caught = []

    def catch(_: nn.Module, inputs: tuple) -> None:
        q, k, _values, relation = inputs
        caught.append(layer.weights(q, k, relation)[0])

    with layer.register_forward_pre_hook(catch), torch.inference_mode():
        model(Steps.of_sequences([[*shown, played]]), wanted=sum(map(len, shown)) + torch.arange(len(played))[None])
    return caught[0].unflatten(2, (-1, model.tokens_per_step)).sum(3).numpy()


def _softmax_weights(model: PaperModel, shown: Sequence[Episode], played: Episode) -> np.ndarray:
    """A step's action comes after its state, so the weight on an action counts for the state before it."""
    block, each, caught = model.blocks[-1], model.tokens_per_step, []
    with block.register_forward_pre_hook(lambda _, inputs: caught.append(inputs[0])), torch.inference_mode():
        model(Steps.of_sequences([[*shown, played]]))
        q, k, _ = (
            block.get_submodule("qkv")(caught[0][0]).unflatten(1, (3, model.settings.heads, -1)).permute(1, 2, 0, 3)
        )
        states = each * (sum(map(len, shown)) + torch.arange(len(played))) + each - 1
        span, age = Span.of(model.settings, len(model.blocks) - 1), ages(k.shape[1], k.shape[1], states[None], k.device)
        weights = (q[:, states] @ k.mT / q.shape[2] ** 0.5 + span.bias(age, None, q.dtype)[0]).softmax(2)
    return weights.roll(1 - each, 2).unflatten(2, (-1, each)).sum(3).numpy()
