"""Where a model attends while it follows a demonstration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from unseen.in_context.attention import ages
from unseen.in_context.episodes import Episode
from unseen.in_context.model import Transformer
from unseen.in_context.steps import Steps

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


def attend(model: Transformer, shown: Sequence[Episode], played: Episode) -> np.ndarray:
    """The weights of `Attention`. A step's action comes after its state, so it counts for the state before it."""
    block, each, caught = model.blocks[-1], model.tokens_per_step, []
    with block.register_forward_pre_hook(lambda _, inputs: caught.append(inputs[0])), torch.inference_mode():
        model(Steps.of_sequences([[*shown, played]]))
        q, k, _ = (
            block.get_submodule("qkv")(caught[0][0]).unflatten(1, (3, model.settings.heads, -1)).permute(1, 2, 0, 3)
        )
        states = each * (sum(map(len, shown)) + torch.arange(len(played))) + each - 1
        span, age = model.spans[-1], ages(k.shape[1], k.shape[1], states[None], k.device)
        weights = (q[:, states] @ k.mT / q.shape[2] ** 0.5 + span.bias(age, None, q.dtype)[0]).softmax(2)
    return weights.roll(1 - each, 2).unflatten(2, (-1, each)).sum(3).numpy()
